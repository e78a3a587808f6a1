// Empties a chip's FIFO into frames.
#pragma once

#include <Arduino.h>

#include "bus.h"

template <class Chip>
class Streamer {
 public:
  Streamer(Chip& chip, uint32_t nodeId) : chip_(chip), nodeId_(nodeId), heardUs_(micros()) {}

  // Call without pause: the FIFO holds 8 to 10 ms. False once the chip has stopped answering.
  bool poll() {
    Backlog backlog = chip_.waiting();
    uint32_t nowUs = micros();
    if (backlog.samples > MOST_IN_FIFO) return false;  // A loose wire reads as all ones.
    overflowed_ |= backlog.overflowed;
    // A frame waits for this further look, which shows an overrun during its last samples.
    if (filled_ == COUNT) {
      send(nowUs - backlog.samples * 1000000UL / Chip::RATE_HZ);
      filled_ = 0;
      overflowed_ = backlog.overflowed;
    }
    if (backlog.samples == 0) return nowUs - heardUs_ < SILENCE_US;
    heardUs_ = nowUs;
    for (; backlog.samples > 0 && filled_ < COUNT; backlog.samples--) {
      overflowed_ |= !chip_.read(values_ + filled_++ * SAMPLE_BYTES);
    }
    return true;
  }

 private:
  static const uint8_t VERSION = 1, AXES = 3, COUNT = 32, MOST_IN_FIFO = 33;
  static const uint8_t SAMPLE_BYTES = AXES * Chip::WIDTH;
  static const uint32_t SILENCE_US = 100000;

  void send(uint32_t lastSampleUs) {
    Serial.write(uint8_t(0xF5));
    Serial.write(uint8_t(0xA5));
    crc_ = 0xFFFF;
    put(VERSION);
    put(overflowed_);
    put(nodeId_, 4);
    put(sequence_++, 2);
    put(lastSampleUs, 4);
    put(uint16_t(chip_.centiCelsius()), 2);
    put(Chip::RATE_HZ, 2);
    put(chip_.countsPerG(), 4);
    put(AXES);
    put(Chip::WIDTH);
    put(COUNT);
    for (uint8_t byte : values_) put(byte);
    put(crc_, 2);
  }

  void put(uint32_t value, uint8_t bytes) {
    for (; bytes > 0; bytes--, value >>= 8) put(uint8_t(value));
  }

  void put(uint8_t byte) {
    Serial.write(byte);
    // Polynomial 0x1021, a byte at a time: a loop over bits would not keep up on an Uno.
    uint8_t x = crc_ >> 8 ^ byte;
    x ^= x >> 4;
    crc_ = crc_ << 8 ^ uint16_t(x) << 12 ^ uint16_t(x) << 5 ^ x;
  }

  Chip& chip_;
  const uint32_t nodeId_;
  uint32_t heardUs_;
  uint16_t sequence_ = 0, crc_ = 0;
  uint8_t filled_ = 0;
  bool overflowed_ = false;
  uint8_t values_[COUNT * SAMPLE_BYTES];
};
