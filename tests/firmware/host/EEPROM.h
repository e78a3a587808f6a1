#pragma once
#include <stdint.h>

struct Eeprom {
  uint32_t word = 0xFFFFFFFF;  // What outlasts a reset.
#ifdef __AVR__
  void get(int, uint32_t& value) { value = word; }
  void put(int, uint32_t value) { word = value; }
#else
  uint32_t copy = 0;
  bool begun = false;
  void begin(int) { copy = word, begun = true; }
  void get(int, uint32_t& value) { value = begun ? copy : value; }
  void put(int, uint32_t value) { copy = value; }
  void commit() { word = begun ? copy : word; }
#endif
};
inline Eeprom EEPROM;
