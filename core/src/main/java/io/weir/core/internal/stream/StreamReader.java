package io.weir.core.internal.stream;

import io.weir.spi.Exporter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One exporter's place in a stream. One thread at a time reads, and any may count or close. */
public abstract class StreamReader {
  /** One call of an exporter. What it holds is not offered again, even if that throws. */
  public interface Batch {
    void giveTo(Exporter exporter) throws Exception;
  }

  final TransferStream stream;
  final List<RingCursor> cursors;

  private long reported;

  StreamReader(TransferStream stream, List<RingCursor> cursors) {
    this.stream = stream;
    this.cursors = cursors;
  }

  /** Makes all that the stream has now its goal. */
  public final void aim() {
    stream.forward();
    cursors.forEach(RingCursor::aim);
  }

  public final boolean isBehind() {
    return cursors.stream().anyMatch(RingCursor::isBehind);
  }

  /**
   * Returns the next batch, or null if there is nothing to tell.
   *
   * @param flushing whether to hold nothing back, if this batch reaches the goal
   */
  public abstract @Nullable Batch take(boolean flushing);

  /** Counts the good transfers that are left before its goal as missed. */
  public void skipGood() {}

  /** Returns how much the exporter has asked for and not received. */
  public long skipped() {
    return cursors.stream().mapToLong(RingCursor::missed).sum();
  }

  /** Returns how much that has grown since the last call. */
  final long newlySkipped() {
    long earlier = reported;
    reported = skipped();
    return reported - earlier;
  }

  public final void close() {
    stream.close(cursors);
  }
}
