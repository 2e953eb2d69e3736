! A user's Fortran program: the job of job.c.
program job
  use sluice
  implicit none
  integer, parameter :: items = 100000, stride = 1000, hit_count = items / stride, copies = 2
  real :: field(items) = 0
  integer :: hits(hit_count), counts(hit_count) = copies, expanded(hit_count * copies), peak, i, j

  field(stride::stride) = 1
  field(77 * stride) = 9
  call sluice_select(field, SLUICE_GT, 0.5, indices=hits)
  call sluice_argmax(field, peak)
  call sluice_repeat(hits, counts, expanded)
  if (peak /= maxloc(field, 1)) error stop 'The peak is wrong.'
  if (any(expanded /= [((i * stride, j = 1, copies), i = 1, hit_count)])) &
    error stop 'The hits are wrong.'
end program
