package io.weir.collector.kind;

import io.weir.nixl.ring.EventHandler;
import io.weir.spi.Agent;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.Snapshot;
import java.nio.file.Path;
import java.util.Set;

/**
 * What an inspector found in one file.
 *
 * @param version that of the file's format
 * @param agent what a collector would export for it
 * @param capacity a ring's slots, of which one always stays free; 0 for any other file
 * @param unread the number of events that were read from a ring
 * @param beingConsumed whether a collector drains the ring, so that it holds only a moment's events
 */
public record Inspection(
    Path file,
    Kind kind,
    int version,
    Agent agent,
    int capacity,
    int unread,
    boolean beingConsumed) {
  /** The kind of file, and for one that holds totals what has become of its writer. */
  public enum Kind {
    /** Its totals are those of the events that no one has consumed. */
    RING,
    LIVE_STORE,
    /** A store whose writer has ended, and that a collector still serves. */
    ENDED_STORE,
    /** A store that a collector no longer serves. */
    STALE_STORE,
    LIVE_TAP,
    ENDED_TAP
  }

  /** Takes what an inspector finds, in order. */
  public interface Visitor {
    /** Returns a handler for the events of the file that is read next. */
    default EventHandler events(Labels agent) {
      return (id, value) -> {};
    }

    /** Takes a file that could be read. */
    void found(Inspection inspection);

    /** Takes a line about something that was left out. */
    void note(String message);
  }

  /** Describes a file that is no ring. */
  public static Inspection of(Path file, Kind kind, int version, Agent agent) {
    return new Inspection(file, kind, version, agent, 0, 0, /* beingConsumed= */ false);
  }

  public Snapshot snapshot() {
    return Snapshot.builder().add(agent).build();
  }

  /** Returns the same with zero in every figure that another event feeds. */
  public Inspection withOnly(Set<EventType> enabled) {
    Agent shown = snapshot().withOnly(enabled).agents().get(0);
    return new Inspection(file, kind, version, shown, capacity, unread, beingConsumed);
  }

  /** Returns whether it is a ring with no room, whose agent has probably discarded events. */
  public boolean isFull() {
    return unread > 0 && unread == capacity - 1;
  }
}
