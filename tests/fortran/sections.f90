! Arrays of every rank and layout, as inputs and outputs.
module sections
  use, intrinsic :: ieee_arithmetic, only: ieee_quiet_nan, ieee_value
  use checks
  implicit none

  type :: particle
    real(real64) :: x
    integer :: id
    character(3) :: tag
  end type

contains

  subroutine test_sections()
    call test_ranks()
    call test_random_sections()
    call test_planes()
    call test_what_is_copied()
    call test_components()
    call test_records()
    call test_in_place()
    call test_absent_arrays()
  end subroutine

  ! `flat` is the array in element order, and `location` is what MAXLOC says.
  subroutine check_array(a, flat, location)
    integer, intent(in) :: a(..), flat(:), location(:)
    integer :: values(size(flat)), indices(size(flat)), kept, index, found(size(location))
    call sluice_select(a, SLUICE_GE, 0, values, indices, kept)
    call check(kept == count(flat >= 0) .and. all(values(:kept) == pack(flat, flat >= 0)) .and. &
               all(indices(:kept) == pack(one_to(size(flat)), flat >= 0)), 'select')
    call sluice_select(a, SLUICE_LT, 0, kept=kept)
    call check(kept == count(flat < 0), 'count')
    call sluice_argmax(a, index, location=found)
    call check(index == maxloc(flat, 1) .and. all(found == location), 'argmax')
  end subroutine

  subroutine test_ranks()
    integer :: a(-1:2, 3, 4, 2, 3, 2, 3), deep(2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3)
    group = 'ranks'
    a = reshape(random_integers(size(a), -999, 999), shape(a))
    call check_array(a(1, 1, 1, 1, 1, 1, 1), [a(1, 1, 1, 1, 1, 1, 1)], [integer ::])
    associate (s => a(0, 1, :, 1, 1, 1, 1))
      call check_array(s, [s], maxloc(s))
    end associate
    associate (s => a(0:1, 2:3, 1, 1, 1, 1, 1))
      call check_array(s, [s], maxloc(s))
      call check_array(transpose(s), [transpose(s)], maxloc(transpose(s)))
    end associate
    associate (s => a(:, :, ::2, 1, 1, 1, 1))
      call check_array(s, [s], maxloc(s))
    end associate
    associate (s => a(0:1, :, 2:3, :, 1, 1, 1))
      call check_array(s, [s], maxloc(s))
    end associate
    associate (s => a(:, :, :, :, :, 2, 3))
      call check_array(s, [s], maxloc(s))
    end associate
    associate (s => a(2, :, 4:1:-1, :, :, :, :))
      call check_array(s, [s], maxloc(s))
    end associate
    call check_array(a, [a], maxloc(a))
    call check_array(a(:, :, 3:2, 1, 1, 1, 1), [integer ::], [0, 0, 0])
    deep = reshape([1, -2, 3, 9, -5, 6], shape(deep))
    call check_array(deep, [deep], maxloc(deep))
  end subroutine

  subroutine test_random_sections()
    integer, parameter :: extent = 5, steps(*) = [1, 1, 1, 2, 3, -1, -2]
    integer, dimension(extent, extent, extent, extent) :: a, out, expected
    integer(int8) :: narrow(extent, extent, extent, extent), narrow_flat(size(a))
    integer :: low(4), high(4), step(4), trial, kept
    group = 'random sections'
    a = reshape(random_integers(size(a), -99, 99), shape(a))
    narrow = int(a, int8)
    do trial = 1, 60
      step = steps(random_integers(4, 1, size(steps)))
      low = max(random_integers(4, -2, 3), 1)
      high = min(random_integers(4, 3, extent + 3), extent)
      where (step < 0)
        low = extent + 1 - low
        high = extent + 1 - high
      end where
      out = -100
      expected = out
      associate (s => a(low(1):high(1):step(1), low(2):high(2):step(2), low(3):high(3):step(3), &
                        low(4):high(4):step(4)), &
                 o => out(low(4):high(4):step(4), low(3):high(3):step(3), low(2):high(2):step(2), &
                          low(1):high(1):step(1)), &
                 e => expected(low(4):high(4):step(4), low(3):high(3):step(3), &
                               low(2):high(2):step(2), low(1):high(1):step(1)))
        call check_array(s, [s], maxloc(s))
        call sluice_select(s, SLUICE_LT, 0, o, kept=kept)
        e = reshape(pack(s, s < 0), shape(e), pad=[-100])
        call check(all(out == expected), 'an output changes only where it is written')
        call sluice_copy(narrow(low(1):high(1):step(1), low(2):high(2):step(2), &
                                low(3):high(3):step(3), low(4):high(4):step(4)), narrow_flat)
        call check(all(narrow_flat(:size(s)) == [s]), 'bytes')
      end associate
    end do
  end subroutine

  ! The calls that take an interior plane by plane.
  subroutine test_planes()
    real :: a(4, 4, 5), value
    logical :: mask(4, 4, 5)
    integer :: index, kept
    group = 'planes'
    a = ieee_value(0., ieee_quiet_nan)
    call sluice_argmax(a(2:3, 2:3, :), index)
    call check(index == 0, 'nothing but NaN')
    a(3, 2, 3:5) = [-2., -7., -2.]
    call sluice_argmax(a(2:3, 2:3, :), index, value)
    call check(index == 10 .and. value == -2, 'planes of NaN are skipped, and the first tie wins')
    call sluice_argmax(a(2:3, 2:3, :), index, by_abs=.true.)
    call check(index == 14, 'by_abs')
    a(:, :, 1) = -9
    call sluice_argmin(a(2:3, 2:3, :), index, nan_wins=.true.)
    call check(index == 5, 'nan_wins')
    mask = reshape(random_integers(size(mask), 0, 1) == 1, shape(mask))
    call sluice_compact(mask=mask(2:3, 2:3, :), kept=kept)
    call check(kept == count(mask(2:3, 2:3, :)), 'a count of a mask')
  end subroutine

  ! A call refuses an output inside its input, which it sees only if nobody has copied either.
  subroutine test_what_is_copied()
    real, target :: a(8, 8, 8)
    type(particle), target :: p(8)
    real(real64), pointer :: x(:)
    complex, target :: z(8)
    integer(int64) :: scratch
    group = 'no copies'
    a = 1
    p = particle(1, 1, '')
    z = 1
    x => p%x
    call refuses_overlap(a(2:7, 2:7, 1), a(3, 3, 1))
    call refuses_overlap(a(::3, 1, 1), a(4, 1, 1))
    call refuses_overlap(a(3, :, :), a(3, 2, 2))
    call refuses_overlap(a(:, 2:7, 2:7), a(1, 3, 3))
    call refuses_overlap(a(2:7, :, :), a(2, 3, 3))
    call refuses_overlap(a(::2, :, :), a(3, 3, 3))
    call sluice_copy(p%x, p(2)%x, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, 'overlaps')
    call sluice_copy(x(::2), p(3)%x, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, 'overlaps')
    call sluice_copy(z%im, z(2:3)%im, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, 'overlaps')

    call sluice_fill(2, a(2:7, 2:7, 2:7))
    scratch = sluice_scratch_bytes()
    call sluice_fill(3, a(2:7, 2:7, 2:7))
    call check(sum(a) == 8**3 + 2 * 6**3, 'the interior of a cube is filled')
    call check(scratch >= 4 * 6**3 .and. scratch == sluice_scratch_bytes(), 'its copy is kept')
    call sluice_release_scratch()
    call check(sluice_scratch_bytes() <= scratch - 4 * 6**3, 'and released')
  end subroutine

  subroutine refuses_overlap(section, item)
    real, target :: section(..), item
    call sluice_copy(section, item, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`to` overlaps `from`')
  end subroutine

  subroutine test_components()
    type(particle) :: p(50)
    complex(real64) :: z(50)
    real(real64) :: total
    group = 'components'
    p%x = random_integers(50, -99, 99)
    p%tag = 'abc'
    call sluice_sort(p%x, permutation=p%id)
    call check(all(p%id == order_of(nint(p%x))) .and. all(p%tag == 'abc'), 'sort')
    z = cmplx(0, p%x, real64)
    call sluice_scan(z(50:1:-1)%im, SLUICE_INCLUSIVE, z%re, total)
    call check(all(z%re == running_sums(nint(p(50:1:-1)%x))) .and. total == sum(p%x), 'scan')
  end subroutine

  subroutine test_records()
    type(particle) :: p(40), kept_p(40)
    complex :: z(40), kept_z(40)
    character(5) :: words(40), kept_words(40)
    real(real128) :: quads(40), kept_quads(40)
    logical :: mask(40)
    integer :: i, kept
    group = 'records'
    mask = random_integers(40, 0, 1) == 1
    do i = 1, 40
      p(i) = particle(i, -i, achar(64 + i))
      z(i) = cmplx(i, -i)
      write (words(i), '(i5)') 997 * i
      quads(i) = 1.0_real128 / i
    end do
    call sluice_compact(p, mask, kept_p, kept=kept)
    call check(all(kept_p(:kept)%id == pack(p%id, mask)), 'derived types')
    call sluice_compact(z(40:1:-1), mask, kept_z)
    call check(all(kept_z(:kept) == pack(z(40:1:-1), mask)), 'complex')
    call sluice_compact(words(40:1:-1), mask, kept_words)
    call check(all(kept_words(:kept) == pack(words(40:1:-1), mask)), 'characters')
    call sluice_gather(words(:)(2:4), [7, 3], p(:2)%tag)
    call check(all(p(:2)%tag == [words(7)(2:4), words(3)(2:4)]), 'substrings')
    call sluice_sort(one_to(40), values=quads, sorted_values=kept_quads, descending=.true.)
    call check(all(kept_quads == quads(40:1:-1)), 'real128')
  end subroutine

  subroutine test_in_place()
    integer :: a(6, 6, 6), before(6, 6, 6), expected(6, 6, 6), few(2)
    group = 'in place'
    before = reshape(random_integers(size(a), 0, 9), shape(a))
    a = before
    call sluice_scan(a(2:5, 2:5, 2:5), SLUICE_INCLUSIVE, a(2:5, 2:5, 2:5))
    expected = before
    expected(2:5, 2:5, 2:5) = reshape(running_sums([before(2:5, 2:5, 2:5)]), [4, 4, 4])
    call check(all(a == expected), 'scan of an interior')

    a = before
    call sluice_select(a(2:5, 2:5, 2:5), SLUICE_GT, 3, a(2:5, 2:5, 2:5), few, stat=stat, &
                       errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, 'in place, running out of room')
    call check(all(a == before), 'a failure changes nothing')
    call sluice_copy(before, a(3:1:-1, 1, 1), stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_TOO_SMALL, 'room for 216')
    call check(all(a(3:1:-1, 1, 1) == before(:3, 1, 1)), 'a short output is filled')
  end subroutine

  subroutine test_absent_arrays(absent)
    integer, intent(inout), optional :: absent(:)
    integer, allocatable :: freed(:), no_count
    integer :: square(4, 4), kept
    group = 'absent and empty arrays'
    square = 1
    allocate (freed(1))
    deallocate (freed)
    call sluice_select([4, 5, 6], SLUICE_GT, 4, absent, freed, kept)
    call check(kept == 2, 'absent and unallocated outputs')
    call sluice_select([4, 5, 6], SLUICE_GT, 4, freed, kept=no_count, stat=stat)
    call check(stat == SLUICE_OK, 'an unallocated scalar')
    call sluice_select([integer ::], SLUICE_GT, 4, kept=kept)
    call check(kept == 0, 'an empty constructor')
    call sluice_select(square(3:kept, 4:kept), SLUICE_GT, 0, kept=kept)
    call check(kept == 0, 'two negative extents')
    call sluice_select(square(2:kept, :), SLUICE_GT, 0, kept=kept)
    call check(kept == 0, 'an extent of -1 that is not the last')
    call sluice_sum(freed, kept, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`in` is absent or not allocated')
  end subroutine
end module
