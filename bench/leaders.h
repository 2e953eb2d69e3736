// Top-k by std::nth_element, which is both the reference and a peer.
#pragma once

#include <algorithm>
#include <cstdint>

namespace bench {

template <class T, class Index = int> struct Ranked {
  // The better comes first.
  bool operator<(const Ranked &other) const {
    return value > other.value || (value == other.value && index < other.index);
  }
  T value;
  Index index;
};

// Leaves the best k of value(begin) to value(end - 1) in `kept`, which has room for 2 k, in no
// order. Returns how many there are.
template <class T, class Index, class Value>
int64_t gather_leaders(Ranked<T, Index> *kept, int64_t k, int64_t begin, int64_t end, Value value) {
  int64_t count = 0, i = begin;
  for (; i < end && count < k; i++) kept[count++] = {value(i), Index(i)};
  while (i < end) {
    T bar = count == k ? std::max_element(kept, kept + k)->value : kept[k - 1].value;
    for (count = k; i < end && count < 2 * k; i++)
      if (T item = value(i); __builtin_expect(item > bar, false)) kept[count++] = {item, Index(i)};
    std::nth_element(kept, kept + k - 1, kept + count);
  }
  return std::min(count, k);
}

// Puts the best k of `count` first, in order.
template <class Leader> void sort_leaders(Leader *leaders, int64_t count, int64_t k) {
  std::nth_element(leaders, leaders + k - 1, leaders + count);
  std::sort(leaders, leaders + k);
}

} // namespace bench
