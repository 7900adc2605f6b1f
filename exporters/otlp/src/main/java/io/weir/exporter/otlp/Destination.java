package io.weir.exporter.otlp;

import static java.time.temporal.ChronoUnit.FOREVER;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.exporter.otlp.Reply.Outcome;
import io.weir.spi.ExporterContext;
import io.weir.spi.Metrics;
import io.weir.spi.Setting;
import io.weir.spi.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The receiver of one signal: sends it requests, tries them again, and words its replies for the
 * user. Signals share no connection and no pause, so one that is throttled holds back no other. One
 * thread at a time.
 *
 * <p>It gives up within a second, and sleeps through only a short pause that the receiver asks for.
 * Its callers keep what an outage holds back, and a dead receiver should not delay the host's exit.
 */
final class Destination implements AutoCloseable {
  private static final int ATTEMPTS = 3;
  private static final long FIRST_BACKOFF = Duration.ofMillis(200).toNanos();
  private static final int MAX_DOUBLINGS = 7;
  private static final long LONGEST_SLEEP = Duration.ofSeconds(5).toNanos();
  private static final int MAX_PROBLEM_LENGTH = 300;

  final Endpoint endpoint;
  private final ExporterContext context;
  private final Variables variables;
  private final Credentials credentials;
  private final Client client;
  private final long timeoutNanos;
  // A receiver's text may differ each time, so warnings are told apart by outcome and remedy.
  private final Set<String> warned = new HashSet<>();

  // The answer to every request while a pause that the receiver asked for lasts, and its end.
  private Reply throttled = Reply.ACCEPTED;
  private long resumeNanos = System.nanoTime();

  /** Holds no thread or socket until the first send. */
  Destination(ExporterContext context, Signal signal) {
    this.context = context;
    this.variables = new Variables(context.settings(), signal, context::warn);
    this.endpoint = Endpoint.from(variables);
    this.credentials = new Credentials(variables, endpoint);
    this.client = new Client(endpoint, credentials.headers, variables);
    Duration timeout = variables.get(Option.TIMEOUT);
    this.timeoutNanos = Setting.nanos(timeout.isZero() ? FOREVER.getDuration() : timeout);
  }

  /** Returns the pause after so many failures in a row. It doubles up to about half a minute. */
  static long backoff(int failures) {
    long pause = FIRST_BACKOFF << Math.min(failures - 1, MAX_DOUBLINGS);
    return (long) (ThreadLocalRandom.current().nextDouble(0.8, 1.2) * pause);
  }

  /**
   * Returns the last reply to a request, whose rejected items it has counted.
   *
   * @param onUnanswered runs after each attempt that the receiver may or may not have taken
   */
  Reply send(byte[] request, Runnable onUnanswered) throws IOException {
    if (!sleptUntil(resumeNanos, System.nanoTime() + timeoutNanos)) {
      return throttled;
    }
    long deadline = System.nanoTime() + timeoutNanos;
    for (int attempt = 1; ; attempt++) {
      Reply reply = client.post(request, deadline);
      context.skipped(reply.rejected());
      if (reply.outcome() == Outcome.UNANSWERED) {
        onUnanswered.run();
      }
      long next = System.nanoTime() + Math.max(reply.pause().toNanos(), backoff(attempt));
      if (!reply.pause().isZero()) {
        throttled = new Reply(Outcome.BUSY, reply.problem(), reply.remedy());
        resumeNanos = next;
      }
      if (!reply.outcome().isRetryable() || attempt == ATTEMPTS || !sleptUntil(next, deadline)) {
        return reply;
      }
      if (!reply.pause().isZero()) {
        warnOnce("Waited to send", reply);
      }
    }
  }

  /**
   * Sends spans or log records. Unless the outcome {@linkplain Outcome#isFinal is final}, the
   * caller keeps them for later; otherwise each has been delivered or counted.
   */
  Reply deliver(byte[] request, int items) throws IOException {
    Reply reply = send(request, () -> {});
    if (reply.isAccepted()) {
      warnOnce("Sent", reply);
    } else if (reply.outcome().isFinal()) {
      warnOnce("Cannot send", reply);
      drop(items);
    }
    return reply;
  }

  /** Counts items that the receiver will never take. */
  void drop(int items) {
    context.skipped(items);
    context.warn(
        "The %s that %s refuses are dropped, and counted in %s."
            .formatted(endpoint.signal().items, endpoint, Metrics.EXPORTER_EVENTS_SKIPPED.name()));
  }

  /** Warns of a reply's problem, if it has one, in a sentence that begins with {@code verb}. */
  void warnOnce(String verb, Reply reply) {
    if (!reply.problem().isEmpty() && warned.add(reply.outcome() + reply.remedy())) {
      context.warn(explain(verb, reply));
    }
  }

  IOException failure(Reply reply) {
    return new IOException(explain("Cannot send", reply));
  }

  @Override
  public void close() {
    client.close();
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

  private String explain(String verb, Reply reply) {
    String problem = Text.abbreviate(credentials.redact(reply.problem()), MAX_PROBLEM_LENGTH);
    String remedy = reply.remedy().isEmpty() ? endpoint.advice() : reply.remedy();
    // Prometheus says "invalid temporality and type combination".
    if (reply.problem().contains("temporality") && variables.get(Option.DELTA)) {
      remedy = "It takes no deltas: set " + Option.DELTA + " to cumulative";
    }
    String text =
        "%s %s to %s: %s. %s."
            .formatted(verb, endpoint.signal(), endpoint, Text.printable(problem), remedy);
    Map<String, String> environment = context.settings().environment();
    return variables.respell(text)
        + (reply.outcome() == Outcome.UNANSWERED ? endpoint.proxyAdvice(environment) : "");
  }
}
