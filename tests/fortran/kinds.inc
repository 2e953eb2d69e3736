! The body of each test in kinds.f90. The items are small whole numbers, so every sum is exact, and
! `plain` holds them as default integers.
integer, intent(in) :: n
integer :: plain(n), kept

write (group, '(a, i0, a, i0)') 'items of bits ', storage_size(a), ', size ', n
plain = random_integers(n, -100, 100)
allocate (a(n), got(n), mask(n), sums(n + 1), at(n + 1))
call sluice_fill(-7_int8, got)
call check(all(got == -7), 'fill')
a(:) = int(plain, int8)
call sluice_copy(a, got)
call check(all(got == a), 'copy')

call sluice_select(a, SLUICE_GT, 30.5, got, at, kept)
call check(kept == count(a > 30), 'select: kept')
call check(all(got(:kept) == pack(a, a > 30)), 'select: values')
call check(all(at(:kept) == pack(one_to(n), a > 30)), 'select: indices')
call sluice_mark(a, SLUICE_LE, 40_int16, mask, kept, by_abs=.true.)
call check(kept == count(abs(a) <= 40) .and. logical(all(mask .eqv. abs(a) <= 40)), 'mark')
call sluice_compact(a, mask, got, kept=kept)
call check(kept == count(mask) .and. all(got(:kept) == pack(a, mask)), 'compact')
got = a
call sluice_compact(got, mask, got)
call check(all(got(:kept) == pack(a, mask)), 'compact in place')

call sluice_sum(a, sums(1))
call check(sums(1) == sum(plain), 'sum')
call sluice_scan(a, SLUICE_INCLUSIVE, sums(:n), sums(n + 1))
call check(all(nint(real(sums)) == [running_sums(plain), sum(plain)]), 'scan')

call sluice_argmax(a, at(1))
call check(at(1) == maxloc(a, 1), 'argmax')
call sluice_argmin(a, at(1), by_abs=.true.)
call check(at(1) == minloc(abs(a), 1), 'argmin')
call sluice_top_k(a, 10, got, at, kept)
call check(kept == min(n, 10), 'top_k: found')
call check(all(at(:kept) == first(kept, order_of(-plain))), 'top_k: indices')
call check(all(got(:kept) == a(at(:kept))), 'top_k: values')
call sluice_bottom_k(a, 10_int64, indices=at)
call check(all(at(:kept) == first(kept, order_of(plain))), 'bottom_k')

call sluice_sort(a, got, at)
call check(all(at(:n) == order_of(plain)) .and. all(got == a(at(:n))), 'sort')
call sluice_gather(a, at(:n), got)
call check(all(got == a(at(:n))), 'gather')
call sluice_search(got, a(:kept), SLUICE_LEFT, at)
call check(all(at(:kept) == ranks_of(plain(:kept), plain)), 'search')

call sluice_run_lengths(a, got, at, runs=kept)
call check(kept == min(n, 1) + count(a(2:) /= a(:n - 1)), 'run_lengths')
block
  integer :: sources(n)
  call sluice_repeat(counts=at(:kept), sources=sources)
  call check(all(got(sources) == a), 'repeat undoes run_lengths')
end block

sums = 1
call sluice_scatter_add(a, one_to(n) / 2 + 1, sums)
call check(nint(real(sum(sums))) == sum(plain) + n + 1, 'scatter_add')
call sluice_reduce_segments(a, SLUICE_OP_SUM, sums, offsets=[1, n / 2 + 1])
call check(sums(1) == sum(plain(:n / 2)), 'reduce_segments')
