package io.weir.exporter.otlp;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.spi.Setting;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;

/**
 * Decides when a request may go, and go again. Exporter thread only.
 *
 * <p>It gives up within a second, where the SDK takes eight, and sleeps through only a short pause
 * that the receiver asks for. The backlog outlasts any outage, and a dead receiver should not hold
 * up the host's exit.
 */
final class Retries {
  private static final int ATTEMPTS = 3;
  private static final long FIRST_BACKOFF = MILLISECONDS.toNanos(200);
  private static final long LONGEST_SLEEP = SECONDS.toNanos(5);

  private final Client client;
  private final long timeoutNanos;

  // The last reply that asked for a pause, and when that ends.
  private Reply throttle = Reply.ACCEPTED;
  private long resumeNanos = System.nanoTime();

  Retries(Client client, Duration timeout) {
    this.client = client;
    this.timeoutNanos =
        Setting.nanos(timeout.isZero() ? Duration.ofNanos(Long.MAX_VALUE) : timeout);
  }

  /**
   * Returns the last reply to a message, or the one that asked for a pause that still lasts.
   *
   * @param onRetry is given each reply after which the message goes again
   */
  Reply send(byte[] message, Consumer<Reply> onRetry) throws IOException {
    if (!sleptUntil(resumeNanos, System.nanoTime() + timeoutNanos)) {
      // This message has not gone, whatever became of that one.
      return new Reply(Reply.Outcome.BUSY, throttle.problem(), throttle.remedy());
    }
    long deadline = System.nanoTime() + timeoutNanos;
    for (int attempt = 1; ; attempt++) {
      Reply reply = client.send(message, deadline);
      double jitter = ThreadLocalRandom.current().nextDouble(0.8, 1.2);
      long pause =
          Math.max(reply.pause().toNanos(), (long) (jitter * (FIRST_BACKOFF << (attempt - 1))));
      long next = System.nanoTime() + pause;
      if (!reply.pause().isZero()) {
        throttle = reply;
        resumeNanos = next;
      }
      if (!reply.retryable() || attempt == ATTEMPTS || !sleptUntil(next, deadline)) {
        return reply;
      }
      onRetry.accept(reply);
    }
  }

  private static boolean sleptUntil(long time, long deadline) {
    long pause = time - System.nanoTime();
    if (pause > LONGEST_SLEEP || time - deadline >= 0) {
      return false;
    }
    try {
      NANOSECONDS.sleep(pause);
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
