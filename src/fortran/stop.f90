! Ends a program whose call failed with no `stat`, in the Fortran runtime's own way.
subroutine stop_with(message, length) bind(c, name='sluice_fortran_stop')
  use, intrinsic :: iso_c_binding, only: c_char, c_int
  implicit none
  integer(c_int), value :: length
  character(kind=c_char), intent(in) :: message(length)
  character(length) :: line
  line = transfer(message, line)
  error stop line
end subroutine
