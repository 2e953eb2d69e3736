! Global calls against the local ones on the whole array. Of three ranks, the second has no items.
program ranks
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc
  use mpi_f08
  use checks
  implicit none
  integer, parameter :: n = 2 * 3 * 40
  integer(int32) :: rank, size_of_world
  integer :: whole(n), low, high, each
  integer, allocatable :: own(:)
  type(sluice_group) :: world

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, size_of_world)
  world = sluice_mpi(MPI_COMM_WORLD%MPI_VAL)
  whole = random_integers(n, -50, 50)
  low = merge(1, 61, rank == 0)
  high = merge(n, 60, rank == size_of_world - 1)
  own = whole(low:high)

  call test_lists()
  call test_slices()
  call test_sums()
  call test_rankings()
  call test_migrate()
  call test_sort()
  do each = 0, size_of_world - 1
    call test_failures_of(each, whole)
  end do
  call test_failures_of_all()
  call test_deferred()
  call MPI_Finalize()
  call conclude()

contains

  ! This rank's part of a list.
  pure function part(list, share)
    integer, intent(in) :: list(:)
    type(sluice_share), intent(in) :: share
    integer :: part(share%count)
    part = list(share%first:share%first + share%count - 1)
  end function

  ! Its items as the interior of a block, which a local call would take plane by plane.
  function padded() result(block)
    integer :: block(3, 4, size(own) / 6)
    block = 99
    block(:2, :3, :) = reshape(own, [2, 3, size(own) / 6])
  end function

  subroutine test_lists()
    integer, dimension(3 * n) :: values, indices, copies, all_values, all_indices, all_copies
    integer :: kept, total, block(3, 4, size(own) / 6)
    type(sluice_share) :: share
    group = 'lists'
    call sluice_select(whole, SLUICE_GT, 20, all_values, all_indices, total, by_abs=.true.)
    call sluice_select(own, SLUICE_GT, 20, values, indices(n:1:-1), kept, .true., world, share)
    call check(share%total == total .and. share%count == kept .and. kept == count(abs(own) > 20) &
               .and. share%first == count(abs(whole(:low - 1)) > 20) + 1, 'the share of a select')
    call check(all(values(:kept) == part(all_values, share)) .and. &
               all(indices(n:n - kept + 1:-1) == part(all_indices, share)), 'select')
    block = padded()
    call sluice_select(block(:2, :3, :), SLUICE_GT, 20, group=world, share=share)
    call check(share%total == count(whole > 20), 'a count of planes')
    call sluice_select(block(:2, :3, :), SLUICE_GT, 20, share=share)
    call check(share%first == 1 .and. all([share%count, share%total] == count(own > 20)), &
               'a share with no group')

    call sluice_repeat(whole, modulo(whole, 3), all_values, all_indices, all_copies, total)
    call sluice_repeat(own, modulo(own, 3), values, indices, copies, kept, world, share)
    call check(share%total == total .and. kept == sum(modulo(own, 3)) .and. &
               all(values(:kept) == part(all_values, share)) .and. &
               all(indices(:kept) == part(all_indices, share)) .and. &
               all(copies(:kept) == part(all_copies, share)), 'repeat')

    call sluice_select(own, SLUICE_GT, 20, values(:1), group=world, share=share, stat=stat)
    call check(stat == SLUICE_TOO_SMALL .and. sluice_error_needed() == count(own > 20) .and. &
               share%total == count(whole > 20), 'too little room')
  end subroutine

  subroutine test_slices()
    integer :: x(2, size(own)), y(2, 3 * n), across(3 * n, 2), all_values(3 * n), total
    type(sluice_share) :: share
    group = 'slices'
    x = reshape([own, -own], shape(x), order=[2, 1])
    call sluice_repeat(whole, modulo(whole, 3), all_values)
    call sluice_repeat(x, modulo(own, 3), y, total=total, group=world, share=share, dim=2)
    call check(all(y(1, :total) == part(all_values, share)) .and. &
               all(y(2, :total) == -y(1, :total)), 'repeat')
    call sluice_repeat(transpose(x), modulo(own, 3), across, group=world, dim=1)
    call check(all(transpose(across(:total, :)) == y(:, :total)), 'along the first dimension')
    call sluice_repeat(x, modulo(own, 3), y(:merge(1, 2, rank == 0), :), group=world, stat=stat, &
                       errmsg=errmsg, dim=2)
    call check_failed(SLUICE_BAD_ARGUMENT, 'on rank 0, `values` has shape (1, 720)')
  end subroutine

  subroutine test_sums()
    integer :: sums(n + 1), all_sums(n + 1), m
    integer(int32) :: kind, total
    real(real64) :: exact, all_exact, bins(101), all_bins(101)
    group = 'sums'
    m = size(own)
    do kind = SLUICE_EXCLUSIVE, SLUICE_OFFSETS
      call sluice_scan(whole, kind, all_sums)
      sums(:m) = own
      call sluice_scan(sums(:m), kind, sums, total, world)
      call check(total == sum(whole) .and. all(sums(:m) == all_sums(low:high)), 'a scan in place')
    end do
    call check(sums(m + 1) == all_sums(high + 1), 'the last offset')
    call sluice_sum(1.7_real64**whole, all_exact)
    call sluice_sum(1.7_real64**own, exact, world)
    call check(exact == all_exact, 'sum')
    bins = 1
    all_bins = 1
    call sluice_scatter_add(whole / 7.0_real64, whole + 51, all_bins)
    call sluice_scatter_add(own / 7.0_real64, own + 51, bins, group=world)
    call check(all(bins == all_bins), 'scatter_add')
  end subroutine

  subroutine test_rankings()
    integer, parameter :: k = 25
    integer :: values(k, 2), indices(k, 2), found, best, at, block(3, 4, size(own) / 6)
    group = 'rankings'
    block = padded()
    call sluice_argmax(block(:2, :3, :), at, best, group=world)
    call check(at == maxloc(whole, 1) .and. best == maxval(whole), 'argmax')
    call sluice_argmin(own, at, by_abs=.true., group=world)
    call check(at == minloc(abs(whole), 1), 'argmin')
    call sluice_argmin(own(:0), at, group=world)
    call check(at == 0, 'no item')
    call sluice_top_k(whole, k, values(:, 1), indices(:, 1))
    call sluice_top_k(own, k, values(:, 2), indices(:, 2), found, group=world)
    call check(found == k .and. all(values(:, 1) == values(:, 2)) .and. &
               all(indices(:, 1) == indices(:, 2)), 'top_k')
    call sluice_bottom_k(whole, k, indices=indices(:, 1))
    call sluice_bottom_k(own, k, indices=indices(:, 2), group=world)
    call check(all(indices(:, 1) == indices(:, 2)), 'bottom_k')
  end subroutine

  subroutine test_migrate()
    integer, target :: ids(n), to(n), few(1)
    real(real64), target :: x(3, n), y(3, 2 * n)
    integer, allocatable :: expected(:)
    integer :: all_to(n), m, kept
    type(sluice_share) :: share
    group = 'migrate'
    m = size(own)
    all_to = modulo(whole, size_of_world + 1) - 1
    expected = pack(one_to(n), all_to == rank)
    to(:m) = all_to(low:high)
    ids(:m) = one_to(m) + low - 1
    x(:, :m) = spread(ids(:m), 1, 3)

    call sluice_global_migrate([sluice_column(ids(:m), few)], to(:m), world, share=share, &
                               stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_TOO_SMALL, 'give it room for')
    call check(sluice_error_needed() == size(expected) .and. share%count == size(expected), &
               'the room that is needed')
    if (rank == size_of_world - 1) to(m) = size_of_world
    call sluice_global_migrate([sluice_column(ids(:m), ids)], to(:m), world, stat=stat, &
                               errmsg=errmsg)
    call check_failed(SLUICE_BAD_ELEMENT, 'of `destinations` is no rank')
    call check(sluice_error_position() == n, 'a bad destination counts from 1 in the whole')
    call sluice_global_migrate([sluice_column(ids(:m), ids)], to(:merge(1, m, rank == 0)), world, &
                               stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, 'on rank 0, ')

    to(:m) = all_to(low:high)
    call sluice_global_migrate([sluice_column(ids(:m), ids), sluice_column(to(:m), to), &
                                sluice_column(x(:, :m), y(:, ::2), dim=2)], to(:m), world, kept, share)
    call check(kept == size(expected) .and. share%total == count(all_to >= 0) .and. &
               share%first == count(all_to >= 0 .and. all_to < rank) + 1, 'the share')
    call check(all(ids(:kept) == expected) .and. all(to(:kept) == rank), 'in place')
    call check(all(y(:, :2 * kept:2) == spread(expected, 1, 3)), 'slices')
  end subroutine

  subroutine test_sort()
    integer, target :: all_keys(n), all_signs(n), all_ids(n), keys(n), signs(n), ids(n)
    integer :: m, kept
    type(sluice_share) :: share
    group = 'sort'
    m = size(own)
    all_keys = abs(whole) / 8
    all_signs = sign(1, whole)
    all_ids = one_to(n)
    keys(:m) = all_keys(low:high)
    signs(:m) = all_signs(low:high)
    ids(:m) = all_ids(low:high)
    call sluice_sort_columns([sluice_column(all_keys), sluice_key_only(all_signs), &
                              sluice_column(all_ids)], 2, [.true., .false.])
    call sluice_global_sort([sluice_column(keys(:m), keys), sluice_key_only(signs(:m)), &
                             sluice_column(ids(:m), ids)], world, 2, [.true., .false.], share=share)
    m = int(share%count)
    call check(m == n / size_of_world .and. share%first == rank * m + 1, 'even shares')
    call check(all(keys(:m) == part(all_keys, share)) .and. all(ids(:m) == part(all_ids, share)), &
               'by two keys')
    call sluice_global_sort([sluice_column(ids(:m), ids)], world, wanted=merge(n, 0, rank == 0), &
                            kept=kept)
    call check(kept == merge(n, 0, rank == 0) .and. all(ids(:kept) == one_to(kept)), 'to one rank')
  end subroutine

  subroutine test_failures_of(culprit, sizeless)
    integer, intent(in) :: culprit, sizeless(*)
    integer, target :: items(200)
    integer, pointer :: vast(:)
    integer :: total
    integer(int8) :: byte
    type(sluice_context) :: closed
    logical :: errs
    character :: digit
    write (digit, '(i1)') culprit
    group = 'failures of rank ' // digit
    errs = rank == culprit
    items = 1

    if (errs) call sluice_sum(sizeless, total, world, stat=stat, errmsg=errmsg)
    if (.not. errs) call sluice_sum(items, total, world, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, 'on rank ' // digit // ', `in` is an assumed-size')

    if (errs) call sluice_argmax(items, group=world, context=closed, stat=stat, errmsg=errmsg)
    if (.not. errs) call sluice_argmax(items, group=world, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, digit // ', `context` is not open')

    call c_f_pointer(c_loc(items), vast, [merge(2**50, 200, errs)])
    call sluice_top_k(vast(size(vast):1:-1), 1, group=world, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_NO_MEMORY, digit // ', no room for a contiguous copy of `in`')

    if (errs) call sluice_select(items, SLUICE_GT, 0, kept=byte, group=world, stat=stat, &
                                 errmsg=errmsg)
    if (.not. errs) call sluice_select(items, SLUICE_GT, 0, group=world, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, digit // ', `kept` is too narrow for 200')

    if (errs) call sluice_sum(items, byte, world, stat=stat, errmsg=errmsg)
    if (.not. errs) call sluice_sum(items, total, world, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_OVERFLOW, digit // ', `total` is too narrow')

    if (errs) call sluice_scan(items(:0), SLUICE_INCLUSIVE, own(:0), byte, world, stat=stat, &
                               errmsg=errmsg)
    if (.not. errs) call sluice_scan(items, SLUICE_INCLUSIVE, items, total, world, stat=stat, &
                                     errmsg=errmsg)
    if (size_of_world > 1) call check_failed(SLUICE_OVERFLOW, digit // ', `total` is too narrow')
    call check(all(items == 1), "one rank's total leaves the others' items as they were")

    items(7) = merge(-1, 1, errs)
    call sluice_repeat(counts=items, group=world, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ELEMENT, 'sluice_repeat: on rank ' // digit // ', count 7 is')
    call check(sluice_error_position() == 200 * culprit + 7, 'a position in the whole array')
  end subroutine

  subroutine test_deferred()
    integer :: hot(n), kept, total, one(1)
    group = 'deferred'
    total = -1
    call sluice_defer()
    call sluice_select(own, SLUICE_GT, 20, hot, kept=kept)
    call sluice_sum(sluice_first(hot, kept), total, world)
    call check(total == -1, 'a global result is held back')
    call sluice_wait()
    call check(total == sum(whole, whole > 20), 'a global call in a chain')

    total = -1
    call sluice_defer()
    call sluice_select([1, merge(1, 0, rank == 0)], SLUICE_GT, 0, one)
    call sluice_sum(own, total, world)
    call sluice_sum(own, total, world)
    call sluice_wait(stat=stat, errmsg=errmsg)
    if (rank == 0) call check_failed(SLUICE_TOO_SMALL, 'in call 1, sluice_select: an output')
    if (rank > 0) call check_failed(SLUICE_BAD_ARGUMENT, '2, sluice_sum: on rank 0, a deferred')
    call check(total == -1, "one rank's failure stops them all")
  end subroutine

  subroutine test_failures_of_all()
    integer :: location(1)
    integer(int32) :: total
    logical :: truths(2)
    group = 'failures of all'
    truths = .false.
    call sluice_scatter_add(indices=[1, 1], bins=truths, group=world, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`bins` is logical')
    call sluice_scan([1, 1], SLUICE_INCLUSIVE, truths, group=world, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`out` is logical')
    call sluice_argmax(own, location=location, group=world, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`location` has no meaning across ranks')
    call sluice_sum(own, total, sluice_mpi(MPI_COMM_NULL%MPI_VAL), stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`group` has no ranks')
    if (size_of_world == 1) return
    if (rank == 0) call sluice_scan(own, SLUICE_EXCLUSIVE, own, total, world, stat=stat, &
                                    errmsg=errmsg)
    if (rank > 0) call sluice_argmax(own, group=world, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, 'the ranks differ in which call they make')
  end subroutine
end program
