// The ADXL355 at 4000 Hz and 8 g, or the ADXL357 at 10 g, with the thermometer.
#pragma once

#include "bus.h"

class Adxl355 {
 public:
  static const uint16_t RATE_HZ = 4000;
  static const uint8_t WIDTH = 3;

  explicit Adxl355(uint8_t pin) : pin_(pin) {}

  bool begin() {
    if (get(DEVID_AD) != 0xAD || get(PARTID) != 0xED) return false;
    start(RANGE_WIDEST, ADXL355_COUNTS_PER_G);
    // The two chips give the same ids. In the widest range, which is 40 g on the ADXL357, gravity
    // reads as 1 g on the one and as 0.2 g on the other.
    float squared = meanAccelerationSquared();
    if (squared < 0) return false;
    if (squared < 0.25) start(RANGE_NARROWEST, ADXL357_COUNTS_PER_G);
    return true;
  }

  uint32_t countsPerG() { return countsPerG_; }

  Backlog waiting() {
    Exchange registers(pin_, SPI_MODE0, reading(STATUS));
    bool overflowed = registers.next() & FIFO_OVR;
    return {uint8_t((registers.next() & 0x7F) / 3), overflowed};  // FIFO_ENTRIES counts axes.
  }

  // Writes x, y and z, each as WIDTH little-endian bytes. False if the sample is out of step.
  bool read(uint8_t* sample) {
    Exchange fifo(pin_, SPI_MODE0, reading(FIFO_DATA));
    // After an overrun the FIFO can begin with a y or z entry.
    uint8_t skipped = 0, flags;
    while (!((flags = readAxis(fifo, sample)) & X_MARKER) && skipped < 2) skipped++;
    flags |= readAxis(fifo, sample + WIDTH) | readAxis(fifo, sample + 2 * WIDTH);
    return skipped == 0 && !(flags & EMPTY);
  }

  int16_t centiCelsius() {
    // The two bytes are not latched together, so the high one must be the same before and after.
    uint8_t high, low;
    do {
      high = get(TEMP2);
      low = get(TEMP1);
    } while (high != get(TEMP2));
    int32_t counts = uint16_t(high & 0x0F) << 8 | low;
    return 2500 + (1885 - counts) * 10000 / 905;  // 1885 counts at 25 C, -9.05 a degree.
  }

 private:
  static const uint8_t DEVID_AD = 0x00, PARTID = 0x02, STATUS = 0x04, TEMP2 = 0x06, TEMP1 = 0x07,
                       FIFO_DATA = 0x11, FILTER = 0x28, RANGE = 0x2C, POWER_CTL = 0x2D,
                       RESET = 0x2F;
  static const uint8_t FIFO_OVR = 0x04, X_MARKER = 0x01, EMPTY = 0x02;
  static const uint8_t RANGE_NARROWEST = 0x81, RANGE_WIDEST = 0x83;  // The top bit is as at reset.
  static const uint32_t ADXL355_COUNTS_PER_G = 64000, ADXL357_COUNTS_PER_G = 51200;

  void start(uint8_t range, uint32_t countsPerG) {
    set(RESET, 0x52);  // Back to standby, where alone it may be configured, with an empty FIFO.
    delay(20);
    set(RANGE, range);
    set(FILTER, 0x00);     // 4000 Hz, no high-pass filter.
    set(POWER_CTL, 0x00);  // Measure, thermometer on.
    countsPerG_ = countsPerG;
  }

  // In g squared, over half a second so that vibration averages out. Negative if no samples come.
  float meanAccelerationSquared() {
    const uint16_t SAMPLES = RATE_HZ / 2;
    int32_t sums[3] = {0, 0, 0};
    uint32_t beganUs = micros();
    for (uint16_t taken = 0; taken < SAMPLES;) {
      if (micros() - beganUs > 2000000UL) return -1;
      for (uint8_t left = waiting().samples; left > 0 && taken < SAMPLES; left--, taken++) {
        uint8_t sample[3 * WIDTH];
        read(sample);
        for (uint8_t axis = 0; axis < 3; axis++) {
          const uint8_t* value = sample + axis * WIDTH;
          sums[axis] += int8_t(value[2]) * 65536L + value[1] * 256L;
        }
      }
    }
    float squared = 0;
    for (int32_t sum : sums) {
      float g = float(sum) / SAMPLES / countsPerG_;
      squared += g * g;
    }
    return squared;
  }

  // An entry is 20 bits, most significant first, then four bits of flags, which are returned.
  static uint8_t readAxis(Exchange& fifo, uint8_t* value) {
    uint8_t high = fifo.next(), middle = fifo.next(), low = fifo.next();
    value[0] = middle << 4 | low >> 4;
    value[1] = high << 4 | middle >> 4;
    value[2] = int8_t(high) >> 4;
    return low & 0x0F;
  }

  static uint8_t reading(uint8_t address) { return address << 1 | 1; }
  uint8_t get(uint8_t address) { return Exchange(pin_, SPI_MODE0, reading(address)).next(); }
  void set(uint8_t address, uint8_t value) { Exchange(pin_, SPI_MODE0, address << 1).next(value); }

  uint8_t pin_;
  uint32_t countsPerG_ = 0;
};
