// Spins in a function whose name has over 10 KB.
#include <utility>

#include "../spin.h"

namespace shop
{
template <int count> using Shelf = std::make_integer_sequence<int, count>;

template <typename... Shelves> FRAME void count_stock(double seconds)
{
    SPIN(seconds);
}
} // namespace shop

FRAME int main()
{
    shop::count_stock<shop::Shelf<800>, shop::Shelf<801>, shop::Shelf<802>>(0.1);
    return 0;
}
