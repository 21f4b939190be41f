# SPDX-License-Identifier: GPL-2.0-or-later
"""Made-up memory of an optic of each standard, with whatever is optional switched on."""


def memory(size, fields):
    data = bytearray(size)
    for offset, value in fields.items():
        value = value.ljust(16).encode() if isinstance(value, str) else bytes(value)
        data[offset:offset + len(value)] = value
    return bytes(data)


def page(number, offset):
    """The place in a binary dump, where the upper halves of the pages follow each other."""
    return 128 * number + offset


# High alarm, low alarm, high warning and low warning.
LIMITS = [0x90, 0, 0x02, 0, 0x80, 0, 0x04, 0]
TEMPERATURE_LIMITS = [75, 0, 251, 0, 70, 0, 0, 0]
READING = [0x30, 0]


def sff8472():
    return memory(512, {
        0: [0x03, 0x04, 0x07, 0x10], 20: "Acme", 40: "SFP-SR", 56: b"A1  ", 60: [0x03, 0x52],
        68: "S0001", 84: b"260301  ", 92: [0x68, 0xf0, 0x08],
        256: TEMPERATURE_LIMITS + 4 * LIMITS, 256 + 96: [40, 0, 0x7f, 0] + 3 * READING})


def sff8636():
    return memory(640, {
        0: [0x11, 0x08], 22: [40, 0], 26: [0x7f, 0], 34: 12 * READING, 128: [0x11, 0, 0x0c, 0x80],
        148: "Acme", 168: "QSFP-SR4", 184: b"A1", 186: [0x42, 0x68],
        192: [0x02, 0x07, 0xff, 0xde], 196: "S0002", 212: b"260301  ", 220: [0x3c],
        page(3, 128): TEMPERATURE_LIMITS, page(3, 144): LIMITS, page(3, 176): 3 * LIMITS})


def cmis(state=3, aux=0x00, observed=(0x16, 0x40)):
    return memory(page(0x30, 128), {
        0: [0x19, 0x52, 0, state << 1], 8: [0x07, 0xff], 14: [40, 0, 0x7f, 0] + 3 * READING,
        39: [2, 7, 1], 85: [0x02, 0x52, 0x56, 0x88, 0x01, 0xff], 128: [0x19], 129: "Acme",
        145: [0, 1, 2], 148: "OSFP-DR8", 164: b"A1", 166: "S0003", 182: b"260301  ",
        200: [0xe0, 0x40, 0x43, 0x0c], 212: [0x06],
        page(1, 128): [2, 6, 1, 0], page(1, 138): [0x66, 0x6c], page(1, 142): [0x60],
        page(1, 145): [aux], page(1, 155): [0x0f, 0x06, 0x0f, 0x06, 0x3f, 0x07],
        page(1, 163): [0x40], page(1, 176): [0x01],
        page(2, 128): TEMPERATURE_LIMITS + 12 * LIMITS,
        page(0x11, 128): 4 * [0x44], page(0x11, 154): 24 * READING, page(0x11, 206): 8 * [0x10],
        page(0x11, 134): 19 * [0x01], page(0x10, 130): [0x01], page(0x2c, 128): [0xff],
        page(0x20, 128): [byte for kind in [*range(1, 35), 200] for byte in (0, kind)],
        page(0x24, 128): 35 * observed, page(0x28, 128): LIMITS})


DUMPS = [sff8472(), sff8636(), cmis(), cmis(state=5, aux=0x07), cmis()[:256],
         cmis(observed=(0x01, 0x40))]
