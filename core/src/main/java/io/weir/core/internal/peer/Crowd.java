package io.weir.core.internal.peer;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The open transfers of one peer that found no slot. Nothing refers to them, so any number cost no
 * memory. Only their number and their latest progress are known, so they wait, and expire, as one.
 */
final class Crowd {
  private static final long DISBANDED = Long.MIN_VALUE / 2;

  private final AtomicLong members = new AtomicLong();
  private volatile long progressNanos;
  private volatile boolean anyIdle;

  Crowd(long now) {
    progressNanos = now;
  }

  boolean tryJoin(long now) {
    progressed(now);
    return members.getAndIncrement() >= 0;
  }

  void leave() {
    members.decrementAndGet();
  }

  void progressed(long now) {
    progressNanos = now;
  }

  void idled() {
    anyIdle = true;
  }

  long members() {
    return Math.max(0, members.get());
  }

  long quietNanos(long now) {
    return Math.max(0, now - progressNanos);
  }

  /** Returns the least that each member has waited, if all of them are known to be waiting. */
  long waitNanos(long now) {
    return members() == 0 || anyIdle ? 0 : quietNanos(now);
  }

  /** Counts nobody from now on, and returns how many members it had. */
  long disband() {
    return members.getAndSet(DISBANDED);
  }

  boolean isDisbanded() {
    return members.get() < 0;
  }
}
