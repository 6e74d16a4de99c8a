! Fortran, with a procedure of each kind that has a symbol of another form.
module cart
  private :: price
contains
  subroutine total(prices, count)
    integer :: count, i
    real(8) :: prices(count)
    do i = 2, count
      prices(i) = price(prices(i - 1), i)
    end do
    call round()
  contains
    subroutine round()
      prices(1) = sin(prices(count))
    end subroutine
  end subroutine

  real(8) function price(base, item)
    real(8) :: base
    integer :: item
    price = sqrt(sqrt(sqrt(sqrt(base + item))))
  end function

  subroutine for_c(amount) bind(C)
    real(8) :: amount
    amount = cos(amount)
  end subroutine
end module

subroutine Tax(amount)
  real(8) :: amount
  amount = tan(amount)
end subroutine

program shop
  use cart
  real(8) :: prices(10000), seconds
  prices = 1
  seconds = 0
  do while (seconds < 0.15)
    call total(prices, size(prices))
    call Tax(prices(3))
    call for_c(prices(4))
    call cpu_time(seconds)
  end do
  if (sum(prices) < 0) stop 1
end program
