package io.weir.collector.tap;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;

import io.weir.nixl.FileFields;
import io.weir.nixl.ring.EventHandler;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Text;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A view of one transfer's record, in a copy of a part of a tap file. Times are its clocks. */
record TapRecord(TapFile file, ByteBuffer bytes, int at, boolean failed) {
  static final int MIN_BYTES = 128;

  private static final int TICKET = 0;
  private static final int KEY = 8;
  private static final int SIZE = 16;
  private static final int POSTED = 24;
  private static final int ANSWERED = 32;
  private static final int POST_TIME = 40;
  private static final int DIRECTION = 48;
  private static final int STATUS = 49;
  private static final int NOTIFICATION_LENGTH = 50;
  private static final int MOVED = 56;
  private static final int NOTIFICATION = 64;

  private static final long LEAKED_MICROS = MINUTES.toMicros(1);
  private static final long BEING_WRITTEN = 1;
  private static final long FIRST_TICKET = 2;
  private static final ErrorStatus[] STATUSES = ErrorStatus.values();

  private long word(int field) {
    return FileFields.word(bytes, at + field);
  }

  private int length() {
    return file.description().open.entryBytes();
  }

  /** Returns whether it is in use, with one ticket in the copies made before and after its own. */
  boolean isWhole(ByteBuffer before, ByteBuffer after) {
    long ticket = before.getLong(at + TICKET);
    return ticket > BEING_WRITTEN && ticket == after.getLong(at + TICKET);
  }

  /** Returns whether the agent has gone on for a minute without asking about it, if it is open. */
  boolean isLeaked() {
    return file.word(TapLayout.Header.LAST_CALL) - answered() >= LEAKED_MICROS;
  }

  /** Returns its position, if it is in a queue. */
  long position() {
    return bytes.getLong(at + TICKET) - FIRST_TICKET;
  }

  /** Returns its link's key. */
  long key() {
    return bytes.getLong(at + KEY);
  }

  long size() {
    return word(SIZE);
  }

  long posted() {
    return word(POSTED);
  }

  /** Returns when the engine last answered for it, which for one that has ended is its end. */
  long answered() {
    return Math.max(posted(), word(ANSWERED));
  }

  /** Returns the time from its post to that answer. */
  long micros() {
    return answered() - posted();
  }

  /** Returns when its wait began: at its post, or when a part of it was last seen to arrive. */
  long waitingSince() {
    return Math.min(answered(), Math.max(posted(), word(MOVED)));
  }

  /** Returns the time from then to the last answer. */
  long waitedMicros() {
    return answered() - waitingSince();
  }

  Direction direction() {
    return bytes.get(at + DIRECTION) == 0 ? Direction.TX : Direction.RX;
  }

  /** Returns whether one among the failed was released while open, and so has no status. */
  boolean wasGivenUp() {
    return bytes.get(at + STATUS) == 0;
  }

  /** Describes all but its state, with a serial that is not yet among these and now is. */
  ListedTransfer.Builder describe(Labels agent, Labels link, Set<Long> serials) {
    // Transfers that were posted in one microsecond can be alike in everything.
    long serial = serial();
    while (!serials.add(serial)) {
      serial++;
    }
    String backend = link.get(Labels.BACKEND).orElseThrow();
    String peer = link.get(Labels.PEER).orElseThrow();
    return ListedTransfer.builder(agent, backend, peer, direction())
        .serial(serial)
        .bytes(size())
        .id(id());
  }

  /** Describes one that has ended. */
  ListedTransfer describeEnded(Labels agent, Labels link, Set<Long> serials) {
    ListedTransfer.Builder transfer = describe(agent, link, serials);
    long end = file.epochNanos(answered());
    Cause cause = wasGivenUp() ? Cause.CANCELED : file.description().cause(status());
    return (failed ? transfer.failed(micros(), end, cause) : transfer.done(micros(), end)).build();
  }

  /** Hands over the events that NIXL would have for one that has ended. */
  void replay(EventHandler events) {
    if (failed) {
      events.event(status().event().id(), 1);
    } else {
      events.event(EventType.XFER_POST_TIME.id(), word(POST_TIME));
      events.event(EventType.XFER_TIME.id(), micros());
      events.event(direction().bytes().id(), size());
      events.event(direction().requests().id(), 1);
    }
  }

  /** Returns why it failed. */
  ErrorStatus status() {
    int index = bytes.get(at + STATUS) - 1;
    return index >= 0 && index < STATUSES.length ? STATUSES[index] : ErrorStatus.UNKNOWN;
  }

  /** Returns a hash of all that never changes, since a ticket differs from table to table. */
  long serial() {
    long hash = 0;
    for (long field : new long[] {key(), size(), posted(), direction().ordinal()}) {
      hash = mix(hash, field);
    }
    for (int i = 0; i < notificationLength(); i++) {
      hash = mix(hash, bytes.get(at + NOTIFICATION + i));
    }
    // The serial has only as many bits as any reader of JSON keeps.
    return hash >>> (Long.SIZE - 53);
  }

  private static long mix(long hash, long field) {
    return (Long.rotateLeft(hash, 27) ^ field) * 0x9e3779b97f4a7c15L;
  }

  private int notificationLength() {
    return Math.min(
        Byte.toUnsignedInt(bytes.get(at + NOTIFICATION_LENGTH)), length() - NOTIFICATION);
  }

  /** Two records are equal when they are of one transfer, whichever tables hold them. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof TapRecord that
        && answered() == that.answered()
        && serial() == that.serial();
  }

  @Override
  public int hashCode() {
    return Long.hashCode(31 * answered() + posted());
  }

  /** Returns its notification, if that is text. One that the tap has cut ends in an ellipsis. */
  @Nullable String id() {
    boolean cut = Byte.toUnsignedInt(bytes.get(at + NOTIFICATION_LENGTH)) > notificationLength();
    ByteBuffer notification = bytes.slice(at + NOTIFICATION, notificationLength());
    CharBuffer text = CharBuffer.allocate(notificationLength() + 1);
    boolean valid = !UTF_8.newDecoder().decode(notification, text, !cut).isError();
    if (cut) {
      text.put(Text.ELLIPSIS);
    }
    return valid && text.flip().chars().noneMatch(Character::isISOControl) ? text.toString() : null;
  }
}
