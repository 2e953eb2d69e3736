! Usage: sluice-test-fortran [--skip-if-no-gpu], with SLUICE_BACKEND=host or gpu.
program main
  use checks
  use calls, only: test_calls
  use contexts, only: open_early_context, test_contexts
  use deferred, only: test_deferred, wait_without_stat
  use errors, only: fail_without_stat, test_errors
  use kinds, only: test_kinds
  use ordering, only: test_ordering
  use scatters, only: test_scatters
  use sections, only: test_sections
  use segments, only: test_segments
  use shapes, only: test_shapes
  use slices, only: test_slices
  use truths, only: test_truths
  implicit none
  integer, parameter :: skipped = 77
  character(200) :: option, gpu

  call get_command_argument(1, option)
  if (option == '--stop') call fail_without_stat()
  if (option == '--stop-at-wait') call wait_without_stat()
  if (option(:6) == '--stop') stop

  call open_early_context()
  call sluice_describe(gpu=gpu, stat=stat, errmsg=errmsg)
  if (stat /= SLUICE_OK) then
    if (environment('SLUICE_REQUIRE_GPU') == '1' .or. option /= '--skip-if-no-gpu') &
      error stop trim(errmsg)
    print '(2a)', 'Skipped: ', trim(errmsg)
    stop skipped, quiet=.true.
  end if

  call test_kinds()
  call check(environment('SLUICE_BACKEND') == 'gpu' .eqv. sluice_ran_on() == SLUICE_ON_GPU, &
             'calls run where SLUICE_BACKEND says')
  call test_sections()
  call test_calls()
  call test_ordering()
  call test_segments()
  call test_scatters()
  call test_slices()
  call test_shapes()
  call test_truths()
  call test_errors()
  call test_deferred()
  call test_contexts(has_gpu=gpu /= '')
  call conclude()
end program
