// A program to profile: indexes made-up log lines on three threads, for SECONDS. Built without
// inlining, its stacks have the long template names of real C++.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace
{

std::vector<std::string> make_lines(std::mt19937 &random)
{
    std::vector<std::string> lines;
    for (int i = 0; i < 400; i++) {
        std::ostringstream line;
        line << "GET /item/" << random() % 500 << ' ' << random() % 90 << "ms";
        lines.push_back(line.str());
    }
    return lines;
}

std::size_t index_lines(const std::vector<std::string> &lines)
{
    static const std::regex request(R"((GET|PUT) (\S+) (\d+)ms)");
    std::map<std::string, std::vector<int>> times;
    std::unordered_map<std::string, int> counts;
    for (const auto &line : lines) {
        std::smatch parts;
        if (std::regex_match(line, parts, request)) {
            times[parts[2]].push_back(std::stoi(parts[3]));
            counts[parts[2]]++;
        }
    }
    std::vector<std::pair<std::string, int>> ranking(counts.begin(), counts.end());
    std::stable_sort(ranking.begin(), ranking.end(),
                     [](const auto &a, const auto &b) { return a.second > b.second; });
    return times[ranking.front().first].size();
}

} // namespace

int main(int argc, char **argv)
{
    using clock = std::chrono::steady_clock;
    const auto end =
        clock::now() + std::chrono::duration<double>(argc > 1 ? std::stod(argv[1]) : 1);
    std::vector<std::thread> threads;
    for (unsigned seed = 0; seed < 3; seed++) {
        threads.emplace_back([seed, end] {
            std::mt19937 random(seed);
            std::size_t busiest = 0;
            while (clock::now() < end)
                busiest = std::max(busiest, index_lines(make_lines(random)));
            std::printf("%zu\n", busiest);
        });
    }
    for (auto &thread : threads)
        thread.join();
}
