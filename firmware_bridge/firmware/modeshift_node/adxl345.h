// The ADXL345 at 3200 Hz and 16 g. It reaches that rate over SPI only, and has no thermometer.
#pragma once

#include "bus.h"

class Adxl345 {
 public:
  static const uint16_t RATE_HZ = 3200;
  static const uint8_t WIDTH = 2;

  explicit Adxl345(uint8_t pin) : pin_(pin) {}

  bool begin() {
    if (get(DEVID) != 0xE5) return false;
    set(POWER_CTL, 0x00);    // Standby, in case only the board was reset.
    set(FIFO_CTL, 0x00);     // Bypass, which empties the FIFO.
    set(DATA_FORMAT, 0x0B);  // Full resolution, right-justified, 16 g.
    set(BW_RATE, 0x0F);
    set(FIFO_CTL, 0x80);     // Stream: when full, the oldest sample goes.
    set(POWER_CTL, 0x08);    // Measure.
    return true;
  }

  Backlog waiting() {
    uint8_t samples = get(FIFO_STATUS) & 0x3F;
    // Any read of the data clears the chip's overrun bit, so a full FIFO is the safer sign.
    return {samples, samples >= FIFO_SAMPLES};
  }

  // Writes x, y and z, each as WIDTH little-endian bytes. False if the sample is out of step.
  bool read(uint8_t* sample) {
    {
      Exchange data(pin_, SPI_MODE3, READ | MULTIBYTE | DATAX0);
      for (uint8_t i = 0; i < 3 * WIDTH; i++) sample[i] = data.next();
    }
    delayMicroseconds(5);  // The FIFO takes this long to move up.
    return true;
  }

  uint32_t countsPerG() { return 256; }

  int16_t centiCelsius() { return NO_TEMPERATURE; }

 private:
  static const uint8_t DEVID = 0x00, BW_RATE = 0x2C, POWER_CTL = 0x2D, DATA_FORMAT = 0x31,
                       DATAX0 = 0x32, FIFO_CTL = 0x38, FIFO_STATUS = 0x39;
  static const uint8_t READ = 0x80, MULTIBYTE = 0x40, FIFO_SAMPLES = 32;

  uint8_t get(uint8_t address) { return Exchange(pin_, SPI_MODE3, READ | address).next(); }
  void set(uint8_t address, uint8_t value) { Exchange(pin_, SPI_MODE3, address).next(value); }

  uint8_t pin_;
};
