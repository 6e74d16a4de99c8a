// C++ with namespaces, templates, lambdas and much of the standard library inlined.
#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

volatile int sink;

namespace shop
{
namespace
{
struct Till {
    __attribute__((always_inline)) void ring(int price)
    {
        sink = price;
    }
};
} // namespace

struct Cart {
    std::map<std::string, std::vector<int>> prices;

    __attribute__((noinline)) int total(const std::string &item)
    {
        std::vector<int> &list = prices[item];
        if (list.empty())
            throw std::runtime_error("no " + item);
        std::sort(list.begin(), list.end(), [](int a, int b) { return a % 7 < b % 7; });
        Till().ring(list.front());
        return list.back();
    }
};
} // namespace shop

int main(int argc, char **argv)
{
    shop::Cart cart;
    for (int i = 0; i < argc; i++)
        cart.prices[argv[i]].push_back(i);
    return cart.total(argv[0]);
}
