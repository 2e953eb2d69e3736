! The best k, quantiles, scans and ids of segments, segments of `every` items, and runs.
module segments
  use, intrinsic :: ieee_arithmetic, only: ieee_quiet_nan, ieee_value
  use checks
  implicit none
  private
  public :: test_segments

contains

  subroutine test_segments()
    call test_first_dimension()
    call test_lists()
    call test_each_item()
    call test_runs()
    call test_deferred()
    call test_refusals()
  end subroutine

  subroutine test_first_dimension()
    integer :: a(0:41, 6), values(3, 6), indices(3, 6), found(6), medians(2, 3), order(40), j
    group = 'segments along the first dimension'
    a = reshape(random_integers(size(a), -30, 30), shape(a))
    call sluice_top_k_segments(a(1:40, :), 3, values, indices, found)
    do j = 1, 6
      order = order_of(-a(1:40, j))
      call check(all(indices(:, j) == order(:3) + 40 * (j - 1)) .and. &
                 all(values(:, j) == a(order(:3), j)) .and. found(j) == 3, 'top k')
    end do
    call sluice_bottom_k_segments(a(1:40, :), 3_int8, values(:, 6:1:-1), by_abs=.true.)
    call sluice_quantile_segments(reshape(a(1:40, :), [40, 2, 3]), 0.5, medians)
    found = [medians]
    do j = 1, 6
      order = order_of(abs(a(1:40, j)))
      call check(all(values(:, 7 - j) == a(order(:3), j)), 'bottom k')
      order = order_of(a(1:40, j))
      call check(found(j) == a(order(20), j), 'medians')
    end do

    call sluice_top_k_segments(a(1:0, :), 3, values, indices, found)
    call check(all(values == 0) .and. all(indices == 0) .and. all(found == 0), 'top k of nothing')
    call sluice_quantile_segments(a(1:0, :), 1, found, empty=-1)
    call check(all(found == -1), 'quantiles of nothing')
  end subroutine

  subroutine test_lists()
    real :: x(7), values(2, 3), out(3)
    integer :: indices(6), found(3), sums(3), place
    group = 'segments of a list'
    x = [4., -9., 6., 1., ieee_value(0., ieee_quiet_nan), 2., 8.]
    call sluice_top_k_segments(x, 2, values, indices, found, offsets=[1, 4, 4, 6])
    call check(all([values] == [6, 4, 0, 0, 1, 0]) .and. all(indices == [3, 1, 0, 0, 4, 0]) .and. &
               all(found == [2, 0, 1]), 'spare places get 0')
    call sluice_bottom_k_segments(x, 2, indices=indices, every=3, nan_wins=.true.)
    call check(all(indices == [2, 1, 5, 4, 7, 0]), 'the last of `every` is short')
    call sluice_quantile_segments(x, 1, out, [1, 4, 4, 7], empty=-1, by_abs=.true.)
    call check(all(out == [-9, -1, 2]), 'quantiles')
    call sluice_quantile_segments(one_to(11), 0.7_real64, place, every=11)
    call check(place == 8, 'a fraction in real64')
    call sluice_reduce_segments(one_to(7), SLUICE_OP_SUM, sums, every=3)
    call check(all(sums == [6, 15, 7]), 'sums')
    call sluice_reduce_segments([1, 2, huge(0), 1], SLUICE_OP_SUM, sums, stat=stat, every=2)
    call check(stat == SLUICE_OVERFLOW .and. sluice_error_position() == 2, 'count from 1')
  end subroutine

  subroutine test_each_item()
    integer :: a(0:41, 6), b(40, 6), list(7), j
    integer(int64) :: ids(3, 2)
    group = 'results for each item'
    a = reshape(random_integers(size(a), -30, 30), shape(a))
    call sluice_scan_segments(a(1:40, :), SLUICE_INCLUSIVE, b)
    call check(all([(all(b(:, j) == running_sums(a(1:40, j))), j = 1, 6)]), 'scans of a(:, j)')
    list = one_to(7)
    call sluice_scan_segments(list(7:1:-1), SLUICE_EXCLUSIVE, list(7:1:-1), offsets=[2, 5, 5, 7])
    call check(all(list == [1, 3, 0, 11, 6, 0, 7]), 'a scan in place, of a reversed section')
    call sluice_scan_segments([1, 2, huge(0), 1], SLUICE_INCLUSIVE, list, every=2, stat=stat)
    call check(stat == SLUICE_OVERFLOW .and. sluice_error_position() == 4, 'overflow')

    list = 0
    call sluice_segment_ids(list, [1, 3, 3, 7])
    call check(all(list == [1, 1, 3, 3, 3, 3, 0]), 'ids')
    call sluice_segment_ids(ids)
    call check(all([ids] == [1, 1, 1, 2, 2, 2]), 'ids of a(:, j)')
    call sluice_segment_ids(list, [1, 9], stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ELEMENT, 'offset 2')
    call sluice_iota(list(7:1:-2))
    call check(all(list(1::2) == [4, 3, 2, 1]), 'iota')
  end subroutine

  subroutine test_runs()
    integer, target :: rows(5), run_rows(5), at(5), runs
    real, target :: columns(5), x(5), sums(5)
    group = 'reductions of runs'
    rows = [1, 1, 1, 2, 2]
    columns = [4, 4, 5, 5, 5]
    x = [1, -2, 3, 4, 5]
    call sluice_reduce_runs([sluice_column(rows, run_rows), sluice_key_only(columns)], x, &
                            out=sums, runs=runs)
    call check(runs == 3 .and. all(run_rows(:3) == [1, 1, 2]) .and. all(sums(:3) == [-1, 3, 9]), &
               'sums by two keys')
    call sluice_defer()
    call sluice_select(rows, SLUICE_LT, 2, run_rows, kept=runs)
    call sluice_reduce_runs([sluice_key_only(sluice_first(columns, runs))], sluice_first(x, runs), &
                            SLUICE_OP_ARGMAX, at, runs, by_abs=.true.)
    call sluice_wait()
    call check(runs == 2 .and. all(at(:2) == [2, 3]), 'of a pending count')
    call sluice_reduce_runs([sluice_key_only(rows)], x, out=sums(:1), runs=runs, stat=stat)
    call check(stat == SLUICE_TOO_SMALL .and. runs == 2 .and. sums(1) == 2, 'too little room')
    call sluice_reduce_runs([sluice_column(rows)], stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`columns(1)%out` overlaps `columns(1)%in`')
  end subroutine

  subroutine test_deferred()
    integer :: high(9), best(3), medians(3), kept
    group = 'deferred segments'
    best = -1
    medians = -1
    call sluice_defer()
    call sluice_select([5, 0, 9, 7, 0, 3, 0, 4, 0], SLUICE_GT, 0, high, kept=kept)
    call sluice_top_k_segments(sluice_first(high, kept), 1, best, every=3)
    call sluice_quantile_segments(sluice_first(high, kept), 0.5, medians, every=3)
    call sluice_wait()
    call check(all(best == [9, 4, -1]) .and. all(medians == [7, 3, -1]), 'of a pending count')
  end subroutine

  subroutine test_refusals()
    integer :: a(5, 2), tall(3, 2), few(3), out(2)
    real :: reals(2, 2)
    group = 'refusals of segments'
    a = 1
    few = -1
    call sluice_top_k_segments(a, 2, tall, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`values` has shape (3, 2), but each segment fills 2')
    call sluice_top_k_segments(a, 2, indices=tall, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`indices` has shape (3, 2)')
    call sluice_top_k_segments(a, 2, reals, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, 'give them the same type')
    call sluice_top_k_segments(a, 2, few, stat=stat)
    call check(stat == SLUICE_TOO_SMALL .and. sluice_error_needed() == 4 .and. all(few == -1), &
               'too little room')
    call sluice_quantile_segments(a, 50, out, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`fraction` is 50')
    call sluice_quantile_segments(a, [0.5], out, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`fraction` has the wrong type or rank')
    call sluice_quantile_segments(a, 0.5, out, every=2.5, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, '`every` has the wrong type')
    call sluice_quantile_segments(a, 0.5, out, [1, 12], stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ELEMENT, 'offset 2')
  end subroutine
end module
