package io.weir.exporter.nixl;

import static io.weir.exporter.nixl.RingFile.LAYOUT;

import io.weir.exporter.nixl.RingFile.Condition;
import io.weir.nixl.BadFileException;
import io.weir.nixl.NixlFiles;
import io.weir.nixl.ring.RingLayout;
import io.weir.spi.EventCursor;
import io.weir.spi.EventType;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The {@code buffer} exporter, which writes one agent's raw events to a version-4 ring.
 *
 * <p>A record goes in whole or not at all. Each event that misses the ring is counted in a drop
 * record as soon as there is room, and the last free slot is kept for the one that {@link #close}
 * writes. So events and drops add up to what was recorded, even if nothing ever reads the ring.
 */
final class RingWriter implements Exporter {
  private static final int CHUNK_RECORDS = 1024;

  /** At worst each record is a transfer with a drop record before it, and one more comes last. */
  private static final int CHUNK_SLOTS = CHUNK_RECORDS * 5 + 1;

  private static final int RESERVED_SLOTS = 1;

  private final ExporterContext context;
  private final Path folder;
  private final String agentName;
  private final int capacity;
  private final ByteBuffer chunk =
      ByteBuffer.allocate(CHUNK_SLOTS * LAYOUT.slotBytes).order(RingLayout.ORDER);

  private @Nullable RingFile file;
  private int namesakes;

  /** Events that the ring neither holds nor reports. */
  private long dropped;

  /** Events that {@link #chunk} holds or reports. */
  private long staged;

  /**
   * Starts an empty ring in an existing folder. An exporter that replaces another goes on with that
   * one's ring, unread events and all.
   */
  RingWriter(ExporterContext context, Path folder, int capacity) throws IOException {
    this.context = context;
    this.folder = folder;
    this.agentName = context.agentName().orElseThrow();
    this.capacity = capacity;
    intactFile(/* resume= */ context.alreadyExported().isPresent());
  }

  private Path path() {
    return RingName.resolve(folder, agentName, namesakes);
  }

  @Override
  public Optional<URI> endpoint() {
    return Optional.of(path().toUri());
  }

  @Override
  public boolean wantsEvents() {
    return true;
  }

  /** If this throws, each event that it took from the batch is written or counted as dropped. */
  @Override
  public void events(EventCursor events) throws IOException {
    dropped += events.missed();
    boolean more = true;
    while (more) {
      RingFile ring = intactFile(/* resume= */ false);
      more = stage(events, ring.room() - RESERVED_SLOTS);
      publish(ring);
    }
  }

  /** Writes a drop record if one is due and fits, and replaces a ring that was damaged. */
  @Override
  public void export(Snapshot snapshot) throws IOException {
    reportDrops(RESERVED_SLOTS);
  }

  /** Reports the last drops. The file stays. */
  @Override
  public void close() throws IOException {
    try {
      if (dropped > 0) {
        reportDrops(0);
      }
    } finally {
      release();
    }
  }

  private void reportDrops(int reserved) throws IOException {
    RingFile ring = intactFile(/* resume= */ false);
    stageDrops(ring.room() - reserved);
    publish(ring);
  }

  /** Takes one chunk's worth of records, whether they fit or not; returns false at the end. */
  private boolean stage(EventCursor events, int room) {
    boolean full = false;
    int records = 0;
    for (; records < CHUNK_RECORDS && events.next(); records++) {
      if (stagedSlots() + (dropped > 0 ? 1 : 0) + events.size() > room) {
        dropped += events.size();
        full = true;
      } else {
        stageDrops(room);
        for (int i = 0; i < events.size(); i++) {
          put(events.type(i), events.value(i));
        }
        staged += events.size();
      }
    }
    stageDrops(room);
    if (full) {
      context.warn(
          "The ring in %s is full, so events are counted as dropped. Run weir collect on that"
                  .formatted(NixlFiles.show(folder))
              + " folder, or raise buffer.size, which is %s.".formatted(capacity));
    }
    return records == CHUNK_RECORDS;
  }

  private void stageDrops(int room) {
    if (dropped > 0 && stagedSlots() < room) {
      put(EventType.EVENTS_DROPPED, dropped);
      staged += dropped;
      dropped = 0;
    }
  }

  private int stagedSlots() {
    return chunk.position() / LAYOUT.slotBytes;
  }

  private void put(EventType type, long value) {
    int slot = chunk.position();
    chunk.putInt(slot + LAYOUT.eventOffset, type.id()).putLong(slot + LAYOUT.valueOffset, value);
    chunk.position(slot + LAYOUT.slotBytes);
  }

  private void publish(RingFile ring) throws IOException {
    try {
      if (chunk.position() > 0) {
        ring.publish(chunk.flip());
      }
    } catch (IOException e) {
      dropped += staged;
      throw failure(e);
    } finally {
      staged = 0;
      chunk.clear();
    }
  }

  /** Returns the ring, having started another if there is none or it is no longer ours. */
  private RingFile intactFile(boolean resume) throws IOException {
    try {
      Condition condition = file == null ? Condition.INTACT : file.inspect();
      if (condition == Condition.TAKEN) {
        release();
        namesakes++;
      } else if (condition == Condition.DAMAGED) {
        release();
        context.warn(
            "The ring %s was deleted or damaged, and its unread events are lost. It starts anew;"
                    .formatted(NixlFiles.show(path()))
                + " keep programs that clean up away from that folder.");
        Files.deleteIfExists(path());
      }
      while (file == null) {
        file = RingFile.claim(path(), capacity, resume).orElse(null);
        if (file == null) {
          namesakes++;
        } else if (namesakes > 0) {
          context.warn(
              "Another agent named %s writes to the same folder, so this one's ring is %s. Give"
                      .formatted(Text.quote(agentName), NixlFiles.show(path()))
                  + " each agent a name of its own.");
        }
      }
      return file;
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private void release() {
    NixlFiles.release(file);
    file = null;
  }

  private IOException failure(IOException e) {
    IOException cause = Files.exists(folder) ? e : new IOException("its folder does not exist");
    String remedy =
        cause instanceof BadFileException
            ? " Rename the agent, or set dir to another folder."
            : " Set dir to an existing folder that this process may write, with room for"
                + " buffer.size slots of 16 bytes.";
    return new IOException(NixlFiles.cannot("write the ring", path(), cause) + remedy, e);
  }
}
