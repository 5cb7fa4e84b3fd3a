// Names in a model are arbitrary bytes. These keep them text in logs, graphs and profiles.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "twite.h"

namespace twite::arm {

// The length of the printable UTF-8 character that the text starts with, or 0.
inline size_t PrintableLength(std::string_view text) {
  auto byte = [&](size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  if (byte(0) < 0x80) return byte(0) >= ' ' && byte(0) != 0x7F;
  size_t length = byte(0) < 0xC0 ? 0 : byte(0) < 0xE0 ? 2 : byte(0) < 0xF0 ? 3 : 4;
  unsigned code = byte(0) & (0xFFU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3F);
  }
  unsigned least = length == 2 ? 0xA0 : length == 3 ? 0x800 : 0x10000;
  bool is_reserved = (code >= 0xD800 && code < 0xE000) || (code & 0xFFFE) == 0xFFFE;
  return code >= least && code <= 0x10FFFF && !is_reserved ? length : 0;
}

// Control characters, and bytes that are not UTF-8, become \xNN.
inline std::string Printable(std::string_view text, bool keeps_newlines = false) {
  std::string result;
  while (!text.empty()) {
    size_t length = keeps_newlines && text[0] == '\n' ? 1 : PrintableLength(text);
    auto byte = static_cast<unsigned char>(text[0]);
    const char *digits = "0123456789abcdef";
    result += length
                  ? text.substr(0, length)
                  : std::string_view(std::string{'\\', 'x', digits[byte / 16], digits[byte % 16]});
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

// Printable text, with a backslash before each of the `special` characters.
inline std::string Escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (char each : Printable(text)) {
    if (special.find(each) != std::string_view::npos) result += '\\';
    result += each;
  }
  return result;
}

inline std::string JsonString(std::string_view text) { return '"' + Escaped(text, "\"\\") + '"'; }

inline std::string Reason(const twite_error &error) { return Printable(error.message, true); }

// Such as "CONV_2D:0:3", by subgraph and by the operator's number in the file.
inline std::string LayerName(const char *name, int subgraph, int index) {
  return Printable(name) + ":" + std::to_string(subgraph) + ":" + std::to_string(index);
}

inline std::string ShapeText(const twite_tensor *tensor) {
  std::string text = "[";
  for (int i = 0; i < twite_tensor_rank(tensor); i++) {
    text.append(i ? "," : "").append(std::to_string(twite_tensor_shape(tensor)[i]));
  }
  return text + "]";
}

}  // namespace twite::arm
