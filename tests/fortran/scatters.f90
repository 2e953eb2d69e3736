! sluice_scatter, and indices that skip 0.
module scatters
  use checks
  implicit none
  private
  public :: test_scatters

contains

  subroutine test_scatters()
    call test_collisions()
    call test_none()
  end subroutine

  subroutine test_collisions()
    integer :: indices(300), values(300), last(0:41), most(40), expected(40, 2), x(2, 3), i
    group = 'scatter'
    indices = random_integers(300, 1, 40)
    values = random_integers(300, -99, 99)
    last = 50
    most = 50
    expected = 50
    do i = 1, 300
      expected(indices(i), :) = [values(i), max(values(i), expected(indices(i), 2))]
    end do
    call sluice_scatter(values, indices, last(40:1:-1))
    call sluice_scatter(values, indices, most, SLUICE_KEEP_MAX)
    call check(all(last(40:1:-1) == expected(:, 1)) .and. last(0) == 50, 'the last, into a section')
    call check(all(most == expected(:, 2)), 'the maximum')

    x = 0
    call sluice_scatter(reshape(one_to(4), [2, 2]), [3, 1], x, dim=2)
    call check(all([x] == [3, 4, 0, 0, 1, 2]), 'slices')
    call sluice_scatter(reshape(one_to(4), [2, 2]), [3, 1], x, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ARGUMENT, 'pass dim=')
    call sluice_scatter([7, 7], [1, 0], x, stat=stat, errmsg=errmsg)
    call check_failed(SLUICE_BAD_ELEMENT, 'item 2 of `indices`')
    call check(x(1, 1) == 3, 'a bad index changes nothing')
  end subroutine

  subroutine test_none()
    integer, target :: a(3), b(3)
    group = 'indices of 0'
    a = [10, 20, 30]
    b = 1
    call sluice_gather(a, [3, 0, 1], b, skip_none=.true.)
    call check(all(b == [30, 1, 10]), 'gather')
    call sluice_gather_columns([sluice_column(a, b)], [0, 2, 0], skip_none=.true.)
    call check(all(b == [30, 20, 10]), 'gather columns')
    call sluice_scatter(a, [0, 1, 0], b, SLUICE_KEEP_MIN, skip_none=.true.)
    call check(all(b == [20, 20, 10]), 'scatter')
    call sluice_scatter_add(a, [3, 0, 3], b, skip_none=.true.)
    call check(all(b == [20, 20, 50]), 'scatter-add')
  end subroutine
end module
