package io.weir.collector.tap;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.weir.collector.kind.CollectorContext;
import io.weir.spi.Labels;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Feeds the stream of ended transfers from the tap's files, while an exporter reads it. It has a
 * monitor of its own, since a queue can fill many times over while a snapshot holds the
 * collector's.
 */
public final class TapTails {
  // A queue of 192 lasts for the usual pause at 38,000 transfers a second from one thread.
  private static final long HURRIED_PAUSE = MILLISECONDS.toNanos(1);
  private static final long USUAL_PAUSE = MILLISECONDS.toNanos(5);
  private static final long UNREAD_PAUSE = MILLISECONDS.toNanos(100);

  private final List<TapTail> tails = new ArrayList<>();
  private final CollectorContext context;

  TapTails(CollectorContext context) {
    this.context = context;
  }

  synchronized void follow(Path file, Labels agent) {
    var tail = new TapTail(file, agent, context);
    tails.add(tail);
    try {
      if (context.feed().isRead()) {
        tail.open(); // When room is short, an ended agent's file goes before the next look.
      }
    } catch (IOException e) {
      tail.release();
    }
  }

  synchronized void end(Path file) {
    tails.stream().filter(tail -> tail.path().equals(file)).forEach(TapTail::end);
  }

  /** With no reader, an ended agent's transfers wait for one for as long as its file stays. */
  synchronized void forgetDeleted(Set<Path> listed) {
    if (!context.feed().isRead()) {
      tails.forEach(TapTail::release);
      tails.removeIf(tail -> tail.hasEnded() && !listed.contains(tail.path()));
    }
  }

  /** Adds every transfer that has ended by now, and returns the pause before the next look. */
  public synchronized long look() {
    if (!context.feed().isRead()) {
      return UNREAD_PAUSE;
    }
    boolean hurried = false;
    for (TapTail tail : tails) {
      try {
        hurried |= tail.look();
      } catch (IOException e) {
        tail.release(); // The reading of its totals reports the cause.
      }
      if (tail.hasEnded()) {
        tail.release();
      }
    }
    tails.removeIf(TapTail::hasEnded);
    return hurried ? HURRIED_PAUSE : USUAL_PAUSE;
  }

  /** Releases every file. Later transfers stay there for the next collector. */
  public synchronized void close() {
    tails.forEach(TapTail::release);
    tails.clear();
  }
}
