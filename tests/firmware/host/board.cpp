// Runs the sketch on the host, in simulated time, against a simulated chip.
//   board CHIP RATE_HZ SECONDS STALL_AT_S EEPROM_WORD > serial bytes
// CHIP is 345, 355, 357 or 0 for none. Sample n is (m, -m, 1 g) with m = n modulo 4000 counts.
// The clock starts two seconds before micros() wraps, and stalls once for 20 ms. At the end, the
// EEPROM's word goes to standard error.

#include <cstdio>
#include <cstdlib>
#include <deque>

#include "modeshift_node.ino"

namespace {
int chip;
bool is357;
double rateHz, endUs, stallUs, nowUs, nextSampleUs;
uint8_t registers[128], command, entry[6];
int position;
long produced;
bool overrun;
std::deque<int32_t> fifo;  // One axis per entry, times two, plus one on the x axis.

bool measuring() { return chip == 355 ? !(registers[0x2D] & 1) : registers[0x2D] & 8; }

void pass(double us) {
  nowUs += us;
  if (nowUs > stallUs) nowUs += 20000, stallUs = endUs * 2;
  if (nowUs > endUs) fprintf(stderr, "%u", EEPROM.word), exit(0);
  if (!measuring()) nextSampleUs = nowUs;
  for (; nextSampleUs < nowUs; nextSampleUs += 1e6 / rateHz) {
    int32_t value = produced++ % 4000;
    int32_t gravity = chip == 345 ? 256 : (is357 ? 102400 : 512000) >> (registers[0x2C] & 3);
    fifo.insert(fifo.end(), {2 * value + 1, -2 * value, 2 * gravity});
    if (fifo.size() > 96) {
      // The ADXL355 loses an entry more, to leave its FIFO starting on the wrong axis.
      fifo.erase(fifo.begin(), fifo.begin() + (chip == 355 ? 4 : 3));
      overrun = true;
    }
  }
}

int32_t pop() {
  int32_t front = fifo.front();
  fifo.pop_front();
  return front;
}

uint8_t adxl355(uint8_t value) {
  uint8_t at = (command >> 1) + (command >> 1 == 0x11 ? 0 : position);
  if (!(command & 1)) {
    registers[at] = value;
    if (at == 0x2F && value == 0x52) registers[0x2D] = 1, fifo.clear();
    return 0;
  }
  if (at == 0x04) {
    bool was = overrun;
    overrun = false;
    return was << 2;
  }
  if (at == 0x05) return fifo.size();
  if (at != 0x11) return registers[at];
  if (position % 3 == 0) {
    uint32_t word = 2;
    if (!fifo.empty()) {
      int32_t axis = pop();
      word = uint32_t(axis >> 1) << 4 | (axis & 1);
    }
    for (int i = 0; i < 3; i++) entry[i] = word >> (16 - 8 * i);
  }
  return entry[position % 3];
}

uint8_t adxl345(uint8_t value) {
  uint8_t at = (command & 0x3F) + (command & 0x40 ? position : 0);
  if (!(command & 0x80)) return registers[at] = value, 0;
  if (at == 0x39) return fifo.size() / 3;
  if (at < 0x32 || at > 0x37) return registers[at];
  for (int i = 0; at == 0x32 && i < 6; i += 2) {
    int32_t axis = pop() >> 1;
    entry[i] = axis, entry[i + 1] = axis >> 8;
  }
  return entry[at - 0x32];
}
}  // namespace

// The times are estimates for a 16 MHz AVR.
uint32_t micros() { return pass(4), uint32_t(uint64_t(nowUs + 4294967296.0 - 2e6)); }
void delayMicroseconds(uint32_t us) { pass(us); }
void digitalWrite(uint8_t pin, uint8_t) {
#ifdef __AVR__
  if (pin != 10) abort();
#else
  if (pin != SS) abort();
#endif
  pass(5), position = -1;
}
void SerialPort::write(uint8_t byte) { pass(10e6 / baud + 3), putchar(byte); }

uint8_t SpiBus::transfer(uint8_t value) {
  pass(3);
  uint8_t answer = 0;
  if (position < 0) command = value;
  else if (chip == 355 && mode == SPI_MODE0) answer = adxl355(value);
  else if (chip == 345 && mode == SPI_MODE3) answer = adxl345(value);
  position++;
  return answer;
}

int main(int, char** arguments) {
  chip = atoi(arguments[1]);
  if ((is357 = chip == 357)) chip = 355;  // Their registers are the same.
  rateHz = atof(arguments[2]);
  endUs = 1e6 * atof(arguments[3]);
  stallUs = 1e6 * atof(arguments[4]);
  EEPROM.word = strtoul(arguments[5], nullptr, 0);
  registers[0x00] = chip == 355 ? 0xAD : 0xE5;
  if (chip == 355) {
    registers[0x02] = 0xED, registers[0x2D] = 1;
    registers[0x06] = 2066 >> 8, registers[0x07] = 2066 & 0xFF;  // 5 C
  }
  for (setup();;) loop();
}
