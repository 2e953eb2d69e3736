! Sluice's calls on Fortran arrays of any type and rank. docs/fortran.md is the manual.
!
! Each interface binds straight to a C function in this folder, which checks types at run time.
! A Fortran procedure in between would make gfortran copy sections such as p%x. Twins are
! written out, since gfortran 12 passes the wrong descriptors through a procedure(interface).
!
! Outputs are TARGETs, since a deferred call writes them later. That also stops gfortran from
! keeping their values in registers across sluice_wait.
!
! In a call that takes `dim`, the items that move are then the slices along that dimension.
module sluice
  use, intrinsic :: iso_c_binding, only: c_bool, c_char, c_funptr, c_int, c_int64_t, c_intptr_t, &
                                         c_null_funptr, c_null_ptr, c_ptr
  implicit none
  private :: c_bool, c_char, c_funptr, c_int, c_int64_t, c_intptr_t, c_null_funptr, c_null_ptr, &
             c_ptr

  ! These follow sluice.h. Fortran ignores case, so its reductions gain an OP.
  enum, bind(c)
    enumerator :: SLUICE_OK, SLUICE_BAD_ARGUMENT, SLUICE_BAD_ELEMENT, SLUICE_OVERFLOW
    enumerator :: SLUICE_TOO_SMALL, SLUICE_NO_MEMORY, SLUICE_NO_DEVICE, SLUICE_NO_NETWORK
    enumerator :: SLUICE_AUTO = 0, SLUICE_ON_HOST, SLUICE_ON_GPU
    enumerator :: SLUICE_LT = 0, SLUICE_LE, SLUICE_EQ, SLUICE_NE, SLUICE_GE, SLUICE_GT
    enumerator :: SLUICE_EXCLUSIVE = 0, SLUICE_INCLUSIVE, SLUICE_OFFSETS
    enumerator :: SLUICE_OP_SUM = 0, SLUICE_OP_MIN, SLUICE_OP_MAX
    enumerator :: SLUICE_OP_ARGMIN, SLUICE_OP_ARGMAX
    enumerator :: SLUICE_LEFT = 0, SLUICE_RIGHT
    enumerator :: SLUICE_KEEP_LAST = 0, SLUICE_KEEP_MIN, SLUICE_KEEP_MAX
  end enum

  ! A call that is given no context uses its thread's own, which opens itself.
  type, bind(c) :: sluice_context
    type(c_ptr), private :: session = c_null_ptr
  end type

  ! An array and its output, for the calls that move many. Make one with sluice_column.
  type, bind(c) :: sluice_column_pair
    integer(c_int64_t), private :: descriptors(103) = 0
  end type

  ! The first items of an array, which any call takes in its place. Make one with sluice_first.
  type, bind(c) :: sluice_prefix
    integer(c_int64_t), private :: descriptor(51) = 0
  end type

  ! The ranks over which a call's array is spread. Make one with sluice_mpi.
  type, bind(c) :: sluice_group
    integer(c_int), private :: rank = 0, size = 0
    type(c_funptr), private :: combine = c_null_funptr
    integer(c_intptr_t), private :: handle = 0
    type(c_funptr), private :: exchange = c_null_funptr
    logical(c_bool) :: takes_device_memory = .false.
  end type

  ! This rank has `count` items, from position `first` on, of a list of `total`.
  type, bind(c) :: sluice_share
    integer(c_int64_t) :: count, first, total
  end type

  ! ---- Groups, contexts and memory ----
  interface
    ! This one is in libsluice_mpi, which only a program that calls it has to link.
    type(sluice_group) function sluice_mpi(comm) bind(c, name='sluice_mpi_from_fortran')
      import
      integer(c_int), value :: comm
    end function

    subroutine sluice_open(context, backend, threads, device, keep_blocking_sync, stat, errmsg) &
        bind(c, name='sluice_fortran_open')
      import
      type(sluice_context), intent(inout), optional :: context
      integer(c_int), intent(in), optional :: backend
      type(*), intent(in), optional :: threads(..), device(..), keep_blocking_sync(..)
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_close(context) bind(c, name='sluice_fortran_close')
      import
      type(sluice_context), intent(inout), optional :: context
    end subroutine

    ! The first bad item of the last call, or 0.
    pure integer(c_int64_t) function sluice_error_position(context) &
        bind(c, name='sluice_fortran_error_position')
      import
      type(sluice_context), intent(in), optional :: context
    end function

    ! After SLUICE_TOO_SMALL the size that would do, else 0.
    pure integer(c_int64_t) function sluice_error_needed(context) &
        bind(c, name='sluice_fortran_error_needed')
      import
      type(sluice_context), intent(in), optional :: context
    end function

    ! After sluice_wait, which of the deferred calls failed, from 1, else 0.
    pure integer(c_int64_t) function sluice_error_call(context) &
        bind(c, name='sluice_fortran_error_call')
      import
      type(sluice_context), intent(in), optional :: context
    end function

    pure integer(c_int) function sluice_ran_on(context) bind(c, name='sluice_fortran_ran_on')
      import
      type(sluice_context), intent(in), optional :: context
    end function

    ! One of `gpu` and `why_no_gpu` comes back blank. `device` is OpenMP's number for the place of
    ! sluice_alloc's memory.
    subroutine sluice_describe(version, instruction_set, threads, gpus, gpu, why_no_gpu, device, &
        context, stat, errmsg) bind(c, name='sluice_fortran_describe')
      import
      character(*, c_char), intent(out), optional :: version, instruction_set, gpu, why_no_gpu
      type(*), intent(inout), optional :: threads(..), gpus(..), device(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! Memory on the GPU if there is one, else on the host, for c_f_pointer. Null after a failure.
    type(c_ptr) function sluice_alloc(bytes, context, stat, errmsg) &
        bind(c, name='sluice_fortran_alloc')
      import
      type(*), intent(in) :: bytes(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end function

    subroutine sluice_free(memory, context) bind(c, name='sluice_fortran_free')
      import
      type(c_ptr), value :: memory
      type(sluice_context), intent(in), optional :: context
    end subroutine

    pure integer(c_int64_t) function sluice_scratch_bytes(context) &
        bind(c, name='sluice_fortran_scratch_bytes')
      import
      type(sluice_context), intent(in), optional :: context
    end function

    subroutine sluice_release_scratch(context) bind(c, name='sluice_fortran_release_scratch')
      import
      type(sluice_context), intent(in), optional :: context
    end subroutine

    subroutine sluice_copy(from, to, context, stat, errmsg) bind(c, name='sluice_fortran_copy')
      import
      type(*), intent(in) :: from(..)
      type(*), intent(inout), target :: to(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_fill(value, out, context, stat, errmsg) bind(c, name='sluice_fortran_fill')
      import
      type(*), intent(in) :: value(..)
      type(*), intent(inout), target :: out(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_iota(out, context, stat, errmsg) bind(c, name='sluice_fortran_iota')
      import
      type(*), intent(inout), target :: out(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine
  end interface

  ! ---- Deferred calls ----
  interface
    ! From here on, calls are queued. Their results and their first failure appear at sluice_wait.
    subroutine sluice_defer(context, stat, errmsg) bind(c, name='sluice_fortran_defer')
      import
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_wait(context, stat, errmsg) bind(c, name='sluice_fortran_wait')
      import
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! array(:count) in the last dimension, where `count` may be the result of a deferred call.
    ! It is never changed. Its intent refuses an expression, which would read it early.
    type(sluice_prefix) function sluice_first(array, count) bind(c, name='sluice_fortran_first')
      import
      type(*), target :: array(..)
      type(*), intent(inout), target :: count(..)
    end function

    ! array(:count + 1), as the offsets of `count` segments are.
    type(sluice_prefix) function sluice_first_offsets(array, count) &
        bind(c, name='sluice_fortran_first_offsets')
      import
      type(*), target :: array(..)
      type(*), intent(inout), target :: count(..)
    end function
  end interface

  ! ---- Compaction ----
  interface
    subroutine sluice_select(in, compare, threshold, values, indices, kept, by_abs, group, share, &
        context, stat, errmsg) bind(c, name='sluice_fortran_select')
      import
      type(*), intent(in) :: in(..), threshold(..)
      integer(c_int), intent(in) :: compare
      type(*), intent(inout), target, optional :: values(..), indices(..), kept(..)
      type(*), intent(in), optional :: by_abs(..)
      type(sluice_group), intent(in), optional :: group
      type(sluice_share), intent(inout), target, optional :: share
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_mark(in, compare, threshold, mask, kept, by_abs, context, stat, errmsg) &
        bind(c, name='sluice_fortran_mark')
      import
      type(*), intent(in) :: in(..), threshold(..)
      integer(c_int), intent(in) :: compare
      type(*), intent(inout), target, optional :: mask(..), kept(..)
      type(*), intent(in), optional :: by_abs(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! `in` is needed only for `values`.
    subroutine sluice_compact(in, mask, values, indices, kept, context, stat, errmsg, dim) &
        bind(c, name='sluice_fortran_compact')
      import
      type(*), intent(in), optional :: in(..), dim(..)
      type(*), intent(in) :: mask(..)
      type(*), intent(inout), target, optional :: values(..), indices(..), kept(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! Both arrays need the TARGET attribute. With no `out`, the column is its own output.
    type(sluice_column_pair) function sluice_column(in, out, dim) &
        bind(c, name='sluice_fortran_column')
      import
      type(*), target :: in(..)
      type(*), intent(inout), target, optional :: out(..)
      type(*), intent(in), optional :: dim(..)
    end function

    ! A key that does not move, such as a component of a type that does.
    type(sluice_column_pair) function sluice_key_only(in) bind(c, name='sluice_fortran_key_only')
      import
      type(*), target :: in(..)
    end function

    subroutine sluice_compact_columns(columns, mask, indices, kept, context, stat, errmsg) &
        bind(c, name='sluice_fortran_compact_columns')
      import
      type(sluice_column_pair), intent(in) :: columns(:)
      type(*), intent(in) :: mask(..)
      type(*), intent(inout), target, optional :: indices(..), kept(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_run_lengths(in, values, counts, offsets, runs, context, stat, errmsg) &
        bind(c, name='sluice_fortran_run_lengths')
      import
      type(*), intent(in) :: in(..)
      type(*), intent(inout), target, optional :: values(..), counts(..), offsets(..), runs(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine
  end interface

  ! ---- Scans and reductions ----
  interface
    subroutine sluice_scan(in, kind, out, total, group, context, stat, errmsg) &
        bind(c, name='sluice_fortran_scan')
      import
      type(*), intent(in) :: in(..)
      integer(c_int), intent(in) :: kind
      type(*), intent(inout), target :: out(..)
      type(*), intent(inout), target, optional :: total(..)
      type(sluice_group), intent(in), optional :: group
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_sum(in, total, group, context, stat, errmsg) &
        bind(c, name='sluice_fortran_sum')
      import
      type(*), intent(in) :: in(..)
      type(*), intent(inout), target :: total(..)
      type(sluice_group), intent(in), optional :: group
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_dot(x, y, total, context, stat, errmsg) bind(c, name='sluice_fortran_dot')
      import
      type(*), intent(in) :: x(..), y(..)
      type(*), intent(inout), target :: total(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! Segments are given by `offsets`, or have `every` items each. With neither they lie along the
    ! first dimension, as in SUM(in, dim=1).
    subroutine sluice_reduce_segments(in, reduction, out, offsets, empty, by_abs, nan_wins, &
        context, stat, errmsg, every) bind(c, name='sluice_fortran_reduce_segments')
      import
      type(*), intent(in) :: in(..)
      integer(c_int), intent(in) :: reduction
      type(*), intent(inout), target :: out(..)
      type(*), intent(in), optional :: offsets(..), empty(..), by_abs(..), nan_wins(..), every(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! Each of the `columns` is a key, and its output gets the runs' keys. `in` is needed only for
    ! `out`, and `reduction` defaults to the sum.
    subroutine sluice_reduce_runs(columns, in, reduction, out, runs, by_abs, nan_wins, context, &
        stat, errmsg) bind(c, name='sluice_fortran_reduce_runs')
      import
      type(sluice_column_pair), intent(in) :: columns(:)
      type(*), intent(in), optional :: in(..), by_abs(..), nan_wins(..)
      integer(c_int), intent(in), optional :: reduction
      type(*), intent(inout), target, optional :: out(..), runs(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_scan_segments(in, kind, out, offsets, every, context, stat, errmsg) &
        bind(c, name='sluice_fortran_scan_segments')
      import
      type(*), intent(in) :: in(..)
      integer(c_int), intent(in) :: kind
      type(*), intent(inout), target :: out(..)
      type(*), intent(in), optional :: offsets(..), every(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_segment_ids(out, offsets, every, context, stat, errmsg) &
        bind(c, name='sluice_fortran_segment_ids')
      import
      type(*), intent(inout), target :: out(..)
      type(*), intent(in), optional :: offsets(..), every(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! `location` gets subscripts, as from MAXLOC. If no item qualifies, they and `index` are 0.
    subroutine sluice_argmax(in, index, value, location, by_abs, nan_wins, group, context, stat, &
        errmsg) bind(c, name='sluice_fortran_argmax')
      import
      type(*), intent(in) :: in(..)
      type(*), intent(inout), target, optional :: index(..), value(..), location(..)
      type(*), intent(in), optional :: by_abs(..), nan_wins(..)
      type(sluice_group), intent(in), optional :: group
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_argmin(in, index, value, location, by_abs, nan_wins, group, context, stat, &
        errmsg) bind(c, name='sluice_fortran_argmin')
      import
      type(*), intent(in) :: in(..)
      type(*), intent(inout), target, optional :: index(..), value(..), location(..)
      type(*), intent(in), optional :: by_abs(..), nan_wins(..)
      type(sluice_group), intent(in), optional :: group
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_top_k(in, k, values, indices, found, by_abs, nan_wins, group, context, stat, &
        errmsg) bind(c, name='sluice_fortran_top_k')
      import
      type(*), intent(in) :: in(..), k(..)
      type(*), intent(inout), target, optional :: values(..), indices(..), found(..)
      type(*), intent(in), optional :: by_abs(..), nan_wins(..)
      type(sluice_group), intent(in), optional :: group
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_bottom_k(in, k, values, indices, found, by_abs, nan_wins, group, context, &
        stat, errmsg) bind(c, name='sluice_fortran_bottom_k')
      import
      type(*), intent(in) :: in(..), k(..)
      type(*), intent(inout), target, optional :: values(..), indices(..), found(..)
      type(*), intent(in), optional :: by_abs(..), nan_wins(..)
      type(sluice_group), intent(in), optional :: group
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! Segment s gets values(:, s), indices(:, s) and found(s).
    subroutine sluice_top_k_segments(in, k, values, indices, found, offsets, every, by_abs, &
        nan_wins, context, stat, errmsg) bind(c, name='sluice_fortran_top_k_segments')
      import
      type(*), intent(in) :: in(..), k(..)
      type(*), intent(inout), target, optional :: values(..), indices(..), found(..)
      type(*), intent(in), optional :: offsets(..), every(..), by_abs(..), nan_wins(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_bottom_k_segments(in, k, values, indices, found, offsets, every, by_abs, &
        nan_wins, context, stat, errmsg) bind(c, name='sluice_fortran_bottom_k_segments')
      import
      type(*), intent(in) :: in(..), k(..)
      type(*), intent(inout), target, optional :: values(..), indices(..), found(..)
      type(*), intent(in), optional :: offsets(..), every(..), by_abs(..), nan_wins(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_quantile_segments(in, fraction, out, offsets, every, empty, by_abs, context, &
        stat, errmsg) bind(c, name='sluice_fortran_quantile_segments')
      import
      type(*), intent(in) :: in(..), fraction(..)
      type(*), intent(inout), target :: out(..)
      type(*), intent(in), optional :: offsets(..), every(..), empty(..), by_abs(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine
  end interface

  ! ---- Ordering ----
  interface
    subroutine sluice_sort(keys, sorted_keys, permutation, values, sorted_values, descending, &
        context, stat, errmsg, dim) bind(c, name='sluice_fortran_sort')
      import
      type(*), intent(in) :: keys(..)
      type(*), intent(inout), target, optional :: sorted_keys(..), permutation(..)
      type(*), intent(inout), target, optional :: sorted_values(..)
      type(*), intent(in), optional :: values(..), descending(..), dim(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! The first `keys` columns, by default one, are the keys. `descending` is for all or for each.
    ! With neither `offsets` nor `every`, the table is sorted as a whole.
    subroutine sluice_sort_columns(columns, keys, descending, offsets, every, permutation, &
        context, stat, errmsg) bind(c, name='sluice_fortran_sort_columns')
      import
      type(sluice_column_pair), intent(in) :: columns(:)
      type(*), intent(in), optional :: keys(..), descending(..), offsets(..), every(..)
      type(*), intent(inout), target, optional :: permutation(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! With `skip_none`, items whose key is 0 are dropped.
    subroutine sluice_bin(keys, offsets, permutation, context, stat, errmsg, skip_none) &
        bind(c, name='sluice_fortran_bin')
      import
      type(*), intent(in) :: keys(..)
      type(*), intent(inout), target :: offsets(..)
      type(*), intent(inout), target, optional :: permutation(..)
      type(*), intent(in), optional :: skip_none(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_bin_columns(columns, keys, offsets, permutation, kept, skip_none, context, &
        stat, errmsg) bind(c, name='sluice_fortran_bin_columns')
      import
      type(sluice_column_pair), intent(in) :: columns(:)
      type(*), target :: keys(..) ! which has no intent, since it may move as a column
      type(*), intent(inout), target :: offsets(..)
      type(*), intent(inout), target, optional :: permutation(..), kept(..)
      type(*), intent(in), optional :: skip_none(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_search(sorted, queries, side, positions, context, stat, errmsg) &
        bind(c, name='sluice_fortran_search')
      import
      type(*), intent(in) :: sorted(..), queries(..)
      integer(c_int), intent(in) :: side
      type(*), intent(inout), target :: positions(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine
  end interface

  ! ---- Moving items between ranks ----
  interface
    ! `destinations` are ranks, from 0, or -1 to drop an item.
    subroutine sluice_global_migrate(columns, destinations, group, kept, share, context, stat, &
        errmsg) bind(c, name='sluice_fortran_global_migrate')
      import
      type(sluice_column_pair), intent(in) :: columns(:)
      type(*), target :: destinations(..) ! which has no intent, since it may move as a column
      type(sluice_group), intent(in) :: group
      type(*), intent(inout), target, optional :: kept(..)
      type(sluice_share), intent(inout), target, optional :: share
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! Without `wanted`, the ranks get even shares.
    subroutine sluice_global_sort(columns, group, keys, descending, wanted, kept, share, context, &
        stat, errmsg) bind(c, name='sluice_fortran_global_sort')
      import
      type(sluice_column_pair), intent(in) :: columns(:)
      type(sluice_group), intent(in) :: group
      type(*), intent(in), optional :: keys(..), descending(..), wanted(..)
      type(*), intent(inout), target, optional :: kept(..)
      type(sluice_share), intent(inout), target, optional :: share
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine
  end interface

  ! ---- Expansion and scattering ----
  interface
    ! `in` is needed only for `values`.
    subroutine sluice_repeat(in, counts, values, sources, ranks, total, group, share, context, &
        stat, errmsg, dim) bind(c, name='sluice_fortran_repeat')
      import
      type(*), intent(in), optional :: in(..), dim(..)
      type(*), intent(in) :: counts(..)
      type(*), intent(inout), target, optional :: values(..), sources(..), ranks(..), total(..)
      type(sluice_group), intent(in), optional :: group
      type(sluice_share), intent(inout), target, optional :: share
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! With `skip_none`, here and below, an index of 0 is left out.
    subroutine sluice_gather(in, indices, out, context, stat, errmsg, dim, skip_none) &
        bind(c, name='sluice_fortran_gather')
      import
      type(*), intent(in) :: in(..), indices(..)
      type(*), intent(in), optional :: dim(..), skip_none(..)
      type(*), intent(inout), target :: out(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    subroutine sluice_gather_columns(columns, indices, context, stat, errmsg, skip_none) &
        bind(c, name='sluice_fortran_gather_columns')
      import
      type(sluice_column_pair), intent(in) :: columns(:)
      type(*), intent(in) :: indices(..)
      type(*), intent(in), optional :: skip_none(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! `collision` defaults to SLUICE_KEEP_LAST, which alone takes `dim`.
    subroutine sluice_scatter(values, indices, out, collision, skip_none, dim, context, stat, &
        errmsg) bind(c, name='sluice_fortran_scatter')
      import
      type(*), intent(in) :: values(..), indices(..)
      type(*), intent(inout), target :: out(..)
      integer(c_int), intent(in), optional :: collision
      type(*), intent(in), optional :: skip_none(..), dim(..)
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine

    ! With no `values`, each index adds 1.
    subroutine sluice_scatter_add(values, indices, bins, any_order, group, context, stat, errmsg, &
        skip_none) bind(c, name='sluice_fortran_scatter_add')
      import
      type(*), intent(in), optional :: values(..), any_order(..), skip_none(..)
      type(*), intent(in) :: indices(..)
      type(*), intent(inout), target :: bins(..)
      type(sluice_group), intent(in), optional :: group
      type(sluice_context), intent(in), optional :: context
      integer(c_int), intent(out), optional :: stat
      character(*, c_char), intent(inout), optional :: errmsg
    end subroutine
  end interface
end module
