// Only ever compiled: nested templates keep the compiler busy, and its stacks deep.
#include <algorithm>
#include <future>
#include <map>
#include <sstream>
#include <unordered_map>
#include <variant>
#include <vector>

template <int depth> struct Setting {
    using Below = Setting<depth - 1>;
    std::variant<long, std::string, std::vector<Below>, std::map<std::string, Below>> value;
    std::unordered_map<std::string, Below> defaults;

    std::string describe() const
    {
        std::vector<std::pair<std::string, Below>> sorted(defaults.begin(), defaults.end());
        std::stable_sort(sorted.begin(), sorted.end(),
                         [](auto &left, auto &right) { return left.first < right.first; });
        std::ostringstream text;
        for (auto &[name, below] : sorted)
            text << name << '=' << below.describe() << value.index();
        return text.str();
    }
};

template <> struct Setting<0> {
    std::string describe() const
    {
        return "none";
    }
};

std::future<std::string> describe_later(const Setting<3> &setting)
{
    return std::async([setting] { return setting.describe(); });
}
