/* The CRC-32 of each packet in a batch, a bit at a time. */
#define PACKETS 16
#define BYTES 64

void crc32(const unsigned char packets[PACKETS][BYTES], unsigned checksums[PACKETS]) {
packets:
    for (int p = 0; p < PACKETS; p++) {
        unsigned crc = 0xFFFFFFFFu;
    bytes:
        for (int b = 0; b < BYTES; b++) {
            crc ^= packets[p][b];
        bits:
            for (int bit = 0; bit < 8; bit++) {
                crc = (crc & 1) ? (crc >> 1) ^ 0xEDB88320u : crc >> 1;
            }
        }
        checksums[p] = ~crc;
    }
}
