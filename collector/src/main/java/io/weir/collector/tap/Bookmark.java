package io.weir.collector.tap;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.stream.Collectors.toSet;

import io.weir.nixl.FileSignature;
import io.weir.nixl.NixlFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/**
 * How far collectors have read the queues of one tap file, kept in its folder so that the next one
 * gives no transfer again. A folder's bookmarks share one file, in slots that never cross a page,
 * so a kill leaves each of them whole. A slot whose tap file has gone is used again.
 *
 * <pre>
 *   0    16 bytes   the UUID of the tap file's name, less any number of a namesake
 *   16   8 each     by queue, the position of the first record that has not been read
 * </pre>
 */
record Bookmark(Path file, UUID key, int slot) {
  private static final String FILE_NAME = ".weir.streamed";
  private static final int SLOT_BYTES = 256;
  private static final int POSITIONS = 16;

  // The slots past these are never looked at, so a file that is too long costs nothing.
  private static final int MAX_SLOTS = 16_384;

  static Path fileOf(Path tap) {
    return tap.resolveSibling(FILE_NAME);
  }

  /** Finds the bookmark of a tap file and reads its positions, or else makes one of these. */
  static Bookmark open(Path tap, long[] positions) throws IOException {
    Path file = fileOf(tap);
    UUID key = keyOf(tap);
    List<Path> taps = NixlFiles.list(tap.resolveSibling("."), FileSignature.TAP);
    Set<UUID> inUse = taps.stream().map(Bookmark::keyOf).collect(toSet());
    ByteBuffer slots;
    try (FileChannel channel = channel(file)) {
      int count = (int) Math.min(channel.size() / SLOT_BYTES, MAX_SLOTS);
      slots = TapFile.read(channel, 0, count * SLOT_BYTES);
    }
    int free = slots.capacity();
    for (int at = slots.capacity() - SLOT_BYTES; at >= 0; at -= SLOT_BYTES) {
      var held = new UUID(slots.getLong(at), slots.getLong(at + Long.BYTES));
      if (held.equals(key)) {
        slots.position(at + POSITIONS).asLongBuffer().get(positions);
        return new Bookmark(file, key, at);
      }
      free = inUse.contains(held) ? free : at;
    }
    var made = new Bookmark(file, key, free);
    made.save(positions);
    return made;
  }

  private static UUID keyOf(Path tap) {
    return UUID.nameUUIDFromBytes(TapFile.plainName(tap).getBytes(UTF_8));
  }

  void save(long[] positions) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(SLOT_BYTES).order(TapLayout.ORDER);
    bytes.putLong(key.getMostSignificantBits()).putLong(key.getLeastSignificantBits());
    bytes.asLongBuffer().put(positions);
    try (FileChannel channel = channel(file)) {
      NixlFiles.write(channel, slot, bytes.rewind());
    }
  }

  /** A FIFO that is opened for both reading and writing does not block. */
  private static FileChannel channel(Path file) throws IOException {
    return FileChannel.open(file, CREATE, READ, WRITE, NOFOLLOW_LINKS);
  }
}
