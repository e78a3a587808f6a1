// Streams an ADXL355, ADXL357 or ADXL345 to a modeshift node, in the frames of docs/protocol.md.
// Wiring and limits are in docs/firmware.md.

#include <Arduino.h>
#include <EEPROM.h>
#include <SPI.h>

#include "adxl345.h"
#include "adxl355.h"
#include "streamer.h"

const uint32_t BAUD = 1000000;  // Exact on a 16 MHz board.
#ifdef __AVR__
const uint8_t CHIP_SELECT = 10;  // On a Leonardo, SS has no pin.
#else
const uint8_t CHIP_SELECT = SS;
#endif
// These boards keep their EEPROM in flash, and work on a copy that must be loaded and saved.
#if defined(ESP32) || defined(ESP8266) || defined(ARDUINO_ARCH_RP2040)
#define EEPROM_IN_FLASH
#endif
const uint32_t BLANK_EEPROM = 0xFFFFFFFF;

// Cheap boards share USB serial numbers, so each draws its own id from sensor noise, once.
template <class Chip>
uint32_t nodeId(Chip& chip) {
  uint32_t id;
#ifdef EEPROM_IN_FLASH
  EEPROM.begin(256);
#endif
  EEPROM.get(0, id);
#ifdef EEPROM_IN_FLASH
  if (id == 0) id = BLANK_EEPROM;  // A new copy may be all zeros.
#endif
  if (id != BLANK_EEPROM) return id;
  for (uint16_t taken = 0; taken < 256 || id == BLANK_EEPROM; taken++) {
    uint8_t sample[3 * Chip::WIDTH];
    while (chip.waiting().samples == 0) {
    }
    chip.read(sample);
    for (uint8_t byte : sample) id = (id ^ byte) * 16777619UL;
  }
  EEPROM.put(0, id);
#ifdef EEPROM_IN_FLASH
  EEPROM.commit();
#endif
  return id;
}

// Returns only if there is no such chip, or once it stops answering.
template <class Chip>
void stream() {
  Chip chip(CHIP_SELECT);
  if (!chip.begin()) return;
  Streamer<Chip> streamer(chip, nodeId(chip));
  while (streamer.poll()) {
  }
}

void setup() {
  Serial.begin(BAUD);
  digitalWrite(CHIP_SELECT, HIGH);
  pinMode(CHIP_SELECT, OUTPUT);
  SPI.begin();
}

void loop() {
  // The ADXL345 goes first: to an ADXL355 its query is a harmless write to an unused address.
  stream<Adxl345>();
  stream<Adxl355>();
  Serial.println(F("modeshift: no accelerometer answers; check power and the SPI wiring"));
  delay(1000);
}
