// As much of the Arduino API as the sketch uses; board.cpp implements it.
#pragma once
#include <stdint.h>

#define F(text) text
enum { LOW, HIGH, OUTPUT, MSBFIRST };
const uint8_t SS = 5;  // As on an ESP32.

uint32_t micros();
void delayMicroseconds(uint32_t us);
inline void delay(uint32_t ms) { delayMicroseconds(1000 * ms); }
void digitalWrite(uint8_t pin, uint8_t level);
inline void pinMode(uint8_t, uint8_t) {}

struct SerialPort {
  uint32_t baud;
  void begin(uint32_t rate) { baud = rate; }
  void write(uint8_t byte);
  void println(const char* text) {
    while (*text) write(*text++);
    write('\n');
  }
};
inline SerialPort Serial;
