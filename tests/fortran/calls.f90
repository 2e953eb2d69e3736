! Each call's constants, options and optional outputs.
module calls
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan, ieee_quiet_nan, ieee_value
  use checks
  implicit none
contains

  subroutine test_calls()
    call test_comparisons()
    call test_scalars()
    call test_masks()
    call test_scans()
    call test_rankings()
    call test_segments()
    call test_ordering()
    call test_expansion()
    call test_columns()
  end subroutine

  subroutine test_comparisons()
    integer, parameter :: compares(*) = [SLUICE_LT, SLUICE_LE, SLUICE_EQ, SLUICE_NE, SLUICE_GE, &
                                         SLUICE_GT]
    integer :: a(200), kept(6), i
    group = 'comparisons'
    a = random_integers(200, 0, 9)
    do i = 1, 6
      call sluice_select(a, compares(i), 3, kept=kept(i))
    end do
    call check(all(kept == [count(a < 3), count(a <= 3), count(a == 3), count(a /= 3), &
                            count(a >= 3), count(a > 3)]), 'all six')
    call sluice_mark(-a, SLUICE_GT, 3, kept=kept(1), by_abs=.false._int8)
    call check(kept(1) == 0, 'an option that is false')
    call sluice_select([0.1], SLUICE_GT, 0.1_real64, kept=kept(1))
    call sluice_select([2_int64**53 + 1], SLUICE_GT, 2_int64**53, kept=kept(2))
    call check(all(kept(:2) == 1), 'thresholds are not rounded')
  end subroutine

  subroutine test_scalars()
    integer(int8) :: i8(2)
    integer(int64) :: i64
    real(real32) :: r32
    real(real64) :: r64
    group = 'scalars'
    i8 = 9
    call sluice_sum([-100, -28], i8(1))
    call sluice_sum([huge(0), huge(0)], i64)
    call sluice_sum([1, 2], r32)
    call sluice_sum([1e30_real64, 0.5_real64, -1e30_real64], r64)
    call check(all(i8 == [-128, 9]) .and. i64 == 2_int64 * huge(0) .and. r32 == 3 .and. &
               r64 == 0.5, 'totals of any kind')
    call sluice_dot([1e30, 0.5, -1e30], [2.0, 3.0, 2.0], r32)
    call check(r32 == 1.5, 'an exact dot product')
    call sluice_argmin([3.0, -0.25], value=r64)
    call sluice_argmax([3_int8, -4_int8], value=i64, by_abs=.true.)
    call check(r64 == -0.25 .and. i64 == -4, 'values of any kind')
  end subroutine

  subroutine test_masks()
    real :: a(9, 7), values(63)
    logical :: mask(9, 7)
    integer :: indices(63), flags(63), kept
    group = 'masks'
    a = reshape(random_integers(63, 0, 9), shape(a))
    call sluice_compact(a, a > 2 .and. a < 7, values, kept=kept)
    call check(all(values(:kept) == pack(a, a > 2 .and. a < 7)), 'an expression')
    call sluice_compact(mask=a > 4, indices=indices, kept=kept)
    call check(kept == count(a > 4) .and. all(indices(:kept) == pack(one_to(63), [a > 4])), &
               'a mask alone')
    call sluice_mark(a, SLUICE_GT, 4, flags)
    call check(all(flags == merge(1, 0, [a > 4])), 'integer flags')
    call sluice_fill(.true., mask)
    call sluice_fill(.false., mask(2:8, 2:6))
    call sluice_sum(mask, kept)
    call check(kept == 63 - 35 .and. kept == count(mask), 'fill and sum')
  end subroutine

  subroutine test_scans()
    integer :: sums(4), total
    real :: distances(4)
    group = 'scans'
    call sluice_scan([3, 0, 2], SLUICE_EXCLUSIVE, sums, total)
    call check(all(sums(:3) == [0, 3, 3]) .and. total == 5, 'exclusive')
    call sluice_scan([3, 0, 2], SLUICE_OFFSETS, sums, total)
    call check(all(sums == [1, 4, 4, 6]) .and. total == 5, 'offsets start at 1')
    call sluice_scan([3., 0., 2.], SLUICE_OFFSETS, distances)
    call check(all(distances == [0, 3, 3, 5]), 'real offsets start at 0')
  end subroutine

  subroutine test_rankings()
    real :: a(2, 2), value, best(4)
    integer :: index, indices(4), found
    integer(int64) :: location(4)
    group = 'rankings'
    a = reshape([2., -5., ieee_value(0., ieee_quiet_nan), 2.], shape(a))
    location = -1
    call sluice_argmin(a, location=location(::2))
    call check(all(location(::2) == minloc(a)) .and. all(location(2::2) == -1), 'minloc')
    call sluice_argmax(a, index, value, nan_wins=.true.)
    call check(index == 3 .and. ieee_is_nan(value), 'nan_wins')
    value = 7
    call sluice_argmax(a(1:1, 2:2), index, value, location(:2))
    call check(index == 0 .and. value == 7 .and. all(location(:2) == 0), 'no item qualifies')
    call sluice_top_k(a, 9, best, indices, found, by_abs=.true.)
    call check(found == 3 .and. all(indices(:3) == [2, 1, 4]) .and. best(1) == -5, 'top_k')
    call sluice_bottom_k(a, 2, indices=indices, by_abs=.true., nan_wins=.true.)
    call check(all(indices(:2) == [3, 1]), 'bottom_k')
  end subroutine

  subroutine test_segments()
    integer :: a(6, 5, 4), out(5, 4), three(3)
    group = 'segments'
    a = reshape(random_integers(size(a), -99, 99), shape(a))
    call sluice_reduce_segments(a, SLUICE_OP_SUM, out)
    call check(all(out == sum(a, 1)), 'sum along the first dimension')
    call sluice_reduce_segments(a(2:5, :, :), SLUICE_OP_MAX, out)
    call check(all(out == maxval(a(2:5, :, :), 1)), 'of rows')
    call sluice_reduce_segments(a(::2, :, :), SLUICE_OP_MIN, out)
    call check(all(out == minval(a(::2, :, :), 1)), 'of a strided dimension')
    call sluice_reduce_segments(a(:, 2:4, :), SLUICE_OP_SUM, out(2:4, :))
    call check(all(out(2:4, :) == sum(a(:, 2:4, :), 1)), 'of slabs')
    call sluice_reduce_segments(a(3:3, :, :), SLUICE_OP_SUM, out)
    call check(all(out == a(3, :, :)), 'of single items')
    call sluice_reduce_segments(a(3:2, :, :), SLUICE_OP_MAX, out, empty=-1)
    call check(all(out == -1), 'of no items')
    call sluice_reduce_segments(a, SLUICE_OP_ARGMIN, out)
    call check(all([out] == [minloc(a, 1)] + 6 * (one_to(20) - 1)), 'argmin')
    call sluice_reduce_segments([1, -4, 2, 3], SLUICE_OP_ARGMAX, three, [1, 4, 4, 5], by_abs=.true.)
    call check(all(three == [2, 0, 4]), 'offsets')
    call sluice_reduce_segments([integer ::], SLUICE_OP_SUM, three(:0), [integer ::], stat=stat)
    call check(stat == SLUICE_OK, 'no items and no offsets')
  end subroutine

  subroutine test_ordering()
    integer :: offsets(4), permutation(5), positions(3), values(3), counts(3), runs
    group = 'ordering'
    call sluice_bin([3, 1, 3, 1, 1], offsets, permutation)
    call check(all(offsets == [1, 4, 4, 6]) .and. all(permutation == [2, 4, 5, 1, 3]), 'bin')
    call sluice_search([1., 2., 2., 5.], [0., 2., 9.], SLUICE_RIGHT, positions)
    call check(all(positions == [1, 4, 5]), 'search')
    call sluice_run_lengths([7, 7, 2, 9, 9, 9], values, counts, offsets, runs)
    call check(runs == 3 .and. all(values == [7, 2, 9]) .and. all(counts == [2, 1, 3]) .and. &
               all(offsets == [1, 3, 4, 7]), 'run_lengths')
  end subroutine

  subroutine test_expansion()
    character(2) :: values(5)
    integer :: sources(5), ranks(5), total, histogram(3)
    real(real64) :: bins(2, 2)
    group = 'expansion'
    call sluice_repeat(['ab', 'cd', 'ef'], [2, 0, 3], values, sources, ranks, total)
    call check(total == 5 .and. all(values == ['ab', 'ab', 'ef', 'ef', 'ef']) .and. &
               all(sources == [1, 1, 3, 3, 3]) .and. all(ranks == [1, 2, 1, 2, 3]), 'repeat')
    histogram = 10
    call sluice_scatter_add(indices=[3, 1, 3], bins=histogram(3:1:-1))
    call check(all(histogram == [12, 10, 11]), 'a histogram')
    bins = 0
    call sluice_scatter_add([1e30, 0.5, -1e30, 2.], [4, 4, 4, 1], bins)
    call check(all([bins] == [2., 0., 0., 0.5]), 'exact sums')
    call sluice_scatter_add([1., 2.], [2, 2], bins, any_order=.true.)
    call check(bins(2, 1) == 3, 'any order')
  end subroutine

  subroutine test_columns()
    real(real64), target :: x(30), position(3, 30), many(30, 64)
    integer, target :: id(30), moved(30)
    logical, target :: alive(30)
    logical :: was_alive(30)
    integer :: indices(30), kept, i
    group = 'columns'
    x = one_to(30)
    id = -one_to(30)
    position = spread(x, 1, 3)
    was_alive = random_integers(30, 0, 1) == 1
    alive = was_alive
    call sluice_compact_columns([sluice_column(x), sluice_column(id, moved), &
                                 sluice_column(position(2, :)), sluice_column(alive)], &
                                alive, indices, kept)
    call check(kept == count(was_alive) .and. all(indices(:kept) == pack(-id, was_alive)), 'kept')
    call check(all(x(:kept) == indices(:kept)) .and. all(moved(:kept) == -indices(:kept)) .and. &
               all(position(2, :kept) == x(:kept)) .and. all(alive(:kept)), 'compact')
    call sluice_gather_columns([sluice_column(id(30:1:-1), moved), &
                                sluice_column(position(1, :), x)], [5, 2])
    call check(all(moved(:2) == [-26, -29]) .and. all(x(:2) == [5, 2]), 'gather')
    many = spread(one_to(30), 2, 64)
    call sluice_compact_columns([(sluice_column(many(30:1:-1, i)), i = 1, 64)], was_alive(30:1:-1))
    call check(all(many(31 - kept:, :) == spread(indices(:kept), 2, 64)), '64 copied columns')
  end subroutine
end module
