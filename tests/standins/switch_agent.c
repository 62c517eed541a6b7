// SPDX-License-Identifier: GPL-3.0-or-later
// Preloaded into the real vendstat, this answers for the switches, which ibsim does not.
// SWITCH_<lid>="<device id in hex> <major>.<minor>.<build>" makes one answer. Every other packet goes on to ibsim.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAD_SIZE = 256, VENDOR_CLASS = 0x0a, RESPONSE = 0x80, GENERAL_INFO = 0x17, HARDWARE = 32, FIRMWARE = 64 };

static uint8_t reply[MAD_SIZE];
static int due;

static uint8_t *part(const char *getter, void *packet)
{
	return ((uint8_t *(*)(void *))dlsym(RTLD_DEFAULT, getter))(packet);
}

int umad_send(int port, int agent, void *packet, int length, int timeout, int retries)
{
	uint8_t *mad = part("umad_get_mad", packet), *address = part("umad_get_mad_addr", packet);
	char name[32];
	unsigned chip, major, minor, build;

	snprintf(name, sizeof name, "SWITCH_%d", address[8] << 8 | address[9]);
	if (mad[1] != VENDOR_CLASS || !getenv(name) || sscanf(getenv(name), "%x %u.%u.%u", &chip, &major, &minor, &build) != 4)
		return ((typeof(umad_send) *)dlsym(RTLD_NEXT, "umad_send"))(port, agent, packet, length, timeout, retries);
	memcpy(reply, mad, MAD_SIZE);
	reply[3] |= RESPONSE;
	if (mad[17] == GENERAL_INFO) {
		uint32_t hardware = htonl(chip), wide[] = { htonl(major), htonl(minor), htonl(build) };
		uint8_t narrow[] = { 0, major, minor, build };

		memcpy(reply + HARDWARE, &hardware, sizeof hardware);
		memcpy(reply + FIRMWARE, narrow, sizeof narrow);
		memcpy(reply + FIRMWARE + 36, wide, sizeof wide);
	}
	due = 1;
	return 0;
}

int umad_recv(int port, void *packet, int *length, int timeout)
{
	if (!due)
		return ((typeof(umad_recv) *)dlsym(RTLD_NEXT, "umad_recv"))(port, packet, length, timeout);
	due = 0;
	memset(packet, 0, part("umad_get_mad", packet) - (uint8_t *)packet);
	memcpy(part("umad_get_mad", packet), reply, MAD_SIZE);
	return 0;
}
