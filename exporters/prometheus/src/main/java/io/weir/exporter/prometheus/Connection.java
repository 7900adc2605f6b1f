package io.weir.exporter.prometheus;

import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A client's socket, and how long it has kept us waiting. Any thread may ask, or close it. */
final class Connection {
  private static final long NOT_WAITING = Long.MIN_VALUE;

  // The kernels wake a writer only when a large part of their buffers is free, so a steady reader
  // at 6 kB/s looks stalled for half a minute at a time.
  private static final int READING_PATIENCE = 12;

  private final Socket socket;
  private @Nullable Thread thread;
  // Written by the connection's thread, read by the acceptor's; they publish nothing else.
  private volatile long waitingSince = System.nanoTime();
  private volatile boolean responding;

  Connection(Socket socket) {
    this.socket = socket;
  }

  /** Acceptor only. */
  void start(Thread serving) {
    thread = serving;
    serving.start();
  }

  /** Acceptor only. On a full heap, a thread may fail to start, or to clear up after itself. */
  boolean isAbandoned() {
    return thread == null || !thread.isAlive();
  }

  Socket socket() {
    return socket;
  }

  /** Starts the client's clock afresh, for a part of the response. It first ran from accepting. */
  void awaitClient() {
    responding = true;
    waitingSince = System.nanoTime();
  }

  /** Stops the client's clock while the delay is ours. */
  void awaitServer() {
    waitingSince = NOT_WAITING;
  }

  long stalledNanos() {
    long since = waitingSince;
    return since == NOT_WAITING ? 0 : System.nanoTime() - since;
  }

  boolean hasOutlasted(Duration patience) {
    return stalledNanos() > patience.toNanos() * (responding ? READING_PATIENCE : 1);
  }

  /** Closes the plain socket, which never blocks; closing the TLS layer above it could. */
  void close() {
    try {
      socket.close();
    } catch (IOException ignored) {
      // The descriptor is released all the same.
    }
  }
}
