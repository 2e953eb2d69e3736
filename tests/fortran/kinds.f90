! Every call on every kind of number, against the intrinsics and plain loops.
module kinds
  use checks
  implicit none
contains

  subroutine test_kinds()
    integer, parameter :: sizes(*) = [0, 1, 2500]
    integer :: i
    do i = 1, size(sizes)
      call test_int8(sizes(i))
      call test_int16(sizes(i))
      call test_int32(sizes(i))
      call test_int64(sizes(i))
      call test_real32(sizes(i))
      call test_real64(sizes(i))
    end do
  end subroutine

  ! Each names an item, a sum of items, an index and a mask.
  subroutine test_int8(n)
    integer(int8), allocatable :: a(:), got(:)
    integer(int32), allocatable :: sums(:), at(:)
    logical(1), allocatable :: mask(:)
    include 'kinds.inc'
  end subroutine

  subroutine test_int16(n)
    integer(int16), allocatable :: a(:), got(:)
    integer(int64), allocatable :: sums(:), at(:)
    logical(2), allocatable :: mask(:)
    include 'kinds.inc'
  end subroutine

  subroutine test_int32(n)
    integer(int32), allocatable :: a(:), got(:), sums(:), at(:)
    logical, allocatable :: mask(:)
    include 'kinds.inc'
  end subroutine

  subroutine test_int64(n)
    integer(int64), allocatable :: a(:), got(:), sums(:), at(:)
    logical(8), allocatable :: mask(:)
    include 'kinds.inc'
  end subroutine

  subroutine test_real32(n)
    real(real32), allocatable :: a(:), got(:), sums(:)
    integer(int64), allocatable :: at(:)
    logical, allocatable :: mask(:)
    include 'kinds.inc'
  end subroutine

  subroutine test_real64(n)
    real(real64), allocatable :: a(:), got(:), sums(:)
    integer(int32), allocatable :: at(:)
    logical(1), allocatable :: mask(:)
    include 'kinds.inc'
  end subroutine
end module
