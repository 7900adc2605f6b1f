package io.weir.exporter.otlp;

import static java.time.temporal.ChronoUnit.MILLIS;
import static java.time.temporal.ChronoUnit.SECONDS;

import io.opentelemetry.sdk.metrics.data.AggregationTemporality;
import io.weir.exporter.otlp.Reply.Outcome;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.Setting;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Pushes each snapshot, and whatever earlier ones left undelivered. It drives the SDK's exporter
 * itself, with no metric reader, because a reader forgets a delta whose export failed and blocks
 * its caller for ten seconds on closing.
 */
final class OtlpExporter implements Exporter {
  private static final Setting<Duration> INTERVAL =
      Setting.duration(
          "otel.metric.export.interval",
          "60s",
          MILLIS,
          Duration.ofMillis(1),
          "The pause between two exports.");
  private static final Setting<AggregationTemporality> TEMPORALITY =
      Setting.of(
          "otel.exporter.otlp.temporality.preference",
          "cumulative, delta or lowmemory",
          "cumulative",
          "Whether to send totals or their changes.",
          OtlpExporter::temporality);
  private static final Setting<Boolean> EXPONENTIAL =
      Setting.of(
          "otel.exporter.otlp.default.histogram.aggregation",
          "explicit_bucket_histogram or base2_exponential_bucket_histogram",
          "explicit_bucket_histogram",
          "Which buckets to send.",
          OtlpExporter::isExponential);
  private static final int MAX_PROBLEM_LENGTH = 300;

  private final ExporterContext context;
  private final Endpoint endpoint;
  private final Credentials credentials;
  private final Duration interval;
  private final Translation translation;
  private final Backlog backlog;
  private final Client client;
  private @Nullable Instant deliveredUpTo;

  OtlpExporter(ExporterContext context, Variables variables) throws IOException {
    this.context = context;
    this.endpoint = Endpoint.from(variables);
    this.credentials = new Credentials(variables, endpoint);
    this.interval = variables.get(INTERVAL);
    this.translation =
        new Translation(
            Resources.from(variables, context.labels()),
            variables.get(TEMPORALITY),
            variables.get(EXPONENTIAL));
    this.backlog = new Backlog(translation.temporality());
    this.client = new Client(endpoint, credentials, variables);
  }

  @Override
  public Duration interval(Duration configured) {
    return interval;
  }

  @Override
  public Optional<URI> endpoint() {
    return Optional.of(endpoint.shown());
  }

  @Override
  public void export(Snapshot snapshot) throws IOException {
    if (backlog.add(snapshot)) {
      context.warn(
          "The last values of some retired series are lost: "
              + endpoint
              + " did not take them for too long.");
    }
    Reply worst = send();
    context.connected(backlog.isEmpty());
    if (backlog.isEmpty()) {
      deliveredUpTo = Instant.EPOCH.plusNanos(snapshot.epochNanos()).truncatedTo(SECONDS);
    }
    if (worst.outcome() != Outcome.ACCEPTED) {
      throw new IOException(explain(worst));
    }
  }

  @Override
  public void close() {
    client.close();
    if (!backlog.isEmpty()) {
      String since = deliveredUpTo == null ? "the start" : deliveredUpTo.toString();
      context.warn("Metrics recorded since " + since + " were not delivered to " + endpoint + ".");
    }
  }

  /** Sends batches until the receiver takes no more, and returns the worst reply. */
  private Reply send() {
    Reply worst = Reply.ACCEPTED;
    while (backlog.hasNext()) {
      Reply reply = client.send(translation.of(backlog.batch()));
      switch (reply.outcome()) {
        case ACCEPTED -> backlog.accepted();
        case ACCEPTED_IN_PART -> {
          backlog.accepted();
          worst = reply;
        }
        case INVALID -> {
          backlog.invalid();
          worst = reply;
        }
        case BUSY -> {
          return reply;
        }
        case REFUSED -> {
          backlog.refused();
          return reply;
        }
        case UNANSWERED -> {
          backlog.unanswered();
          return reply;
        }
      }
    }
    return worst;
  }

  private String explain(Reply reply) {
    String problem = credentials.redact(reply.problem());
    if (problem.length() > MAX_PROBLEM_LENGTH) {
      problem = problem.substring(0, MAX_PROBLEM_LENGTH) + "...";
    }
    String remedy = reply.remedy().isEmpty() ? endpoint.advice() : reply.remedy();
    return "Cannot send metrics to "
        + endpoint
        + ": "
        + Text.printable(problem)
        + ". "
        + remedy
        + ".";
  }

  private static boolean isExponential(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "explicit_bucket_histogram" -> false;
      case "base2_exponential_bucket_histogram" -> true;
      default -> throw new IllegalArgumentException();
    };
  }

  private static AggregationTemporality temporality(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      // Low memory keeps asynchronous counters cumulative, and ours are such.
      case "cumulative", "lowmemory" -> AggregationTemporality.CUMULATIVE;
      case "delta" -> AggregationTemporality.DELTA;
      default -> throw new IllegalArgumentException();
    };
  }
}
