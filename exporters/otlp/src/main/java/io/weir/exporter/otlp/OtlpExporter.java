package io.weir.exporter.otlp;

import static io.opentelemetry.sdk.metrics.data.AggregationTemporality.CUMULATIVE;
import static io.opentelemetry.sdk.metrics.data.AggregationTemporality.DELTA;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.resources.ResourceBuilder;
import io.weir.exporter.otlp.Reply.Outcome;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.FindingChange;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Snapshot;
import io.weir.spi.TransferScope;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Pushes each snapshot, and whatever earlier ones left undelivered. It uses none of the SDK's
 * metric readers, because a reader forgets a delta whose export failed and blocks its caller for
 * ten seconds on closing. Spans have a sender of their own.
 */
final class OtlpExporter implements Exporter {
  private static final String SERVICE_NAME = "service.name";
  // A receiver that refuses a lone point smaller than this objects to the rate, not the size.
  private static final int OUTSIZE_BYTES = 16 << 10;
  private static final Setting<Boolean> WATCHED =
      Setting.bool("plugin.watch", false, "The host's setting.");

  private final ExporterContext context;
  private final Destination destination;
  private final Duration interval;
  private final OtlpTranslation translation;
  private final boolean delta;
  private final boolean deltasMayBeHandedOver;
  private final Sampler sampler;
  private final DeliveryBacklog backlog;
  private final EventTranslation events;
  private final @Nullable Destination logs;
  private final TransferScope scope;
  private final @Nullable SpanSender spans;
  private String deliveredUpTo = "the start";

  OtlpExporter(ExporterContext context, Variables variables) {
    this.context = context;
    this.destination = new Destination(context, Signal.METRICS);
    this.interval = variables.get(Option.INTERVAL);
    this.delta = variables.get(Option.DELTA);
    this.deltasMayBeHandedOver = delta && context.settings().get(WATCHED);
    Resource resource = resource(variables, context.labels());
    this.translation =
        new OtlpTranslation(
            resource,
            delta ? DELTA : CUMULATIVE,
            variables.get(Option.EXPONENTIAL),
            OtlpTranslation.filterOf(context.settings().environment(), context::warn));
    this.sampler = new Sampler(delta);
    if (delta) { // Asking makes a collector keep a ledger, which cumulative values do not need.
      context.alreadyExported().ifPresent(sampler::next);
    }
    this.backlog = new DeliveryBacklog(delta);
    this.events = new EventTranslation(resource, context.labels());
    this.logs =
        context.settings().get(OtlpProvider.LOGS) ? new Destination(context, Signal.LOGS) : null;
    this.scope = context.settings().get(OtlpProvider.SPANS);
    // This comes last, since no close would stop its thread if a later line threw.
    this.spans = scope == TransferScope.NONE ? null : new SpanSender(context, events);
  }

  @Override
  public Duration interval(Duration configured) {
    return interval;
  }

  @Override
  public Optional<URI> endpoint() {
    return Optional.of(destination.endpoint.shown());
  }

  @Override
  public void export(Snapshot snapshot) throws IOException {
    int givenUp = backlog.add(sampler.next(snapshot), snapshot.epochNanos());
    if (givenUp > 0) {
      context.skipped(givenUp);
      context.warn(
          "The last values of some retired series are lost: %s did not take them for too long."
              .formatted(destination.endpoint));
    }
    Reply worst = send();
    context.connected(worst.isAccepted());
    if (worst.isAccepted()) {
      deliveredUpTo = Instant.ofEpochSecond(snapshot.epochNanos() / 1_000_000_000).toString();
    }
    if (!worst.equals(Reply.ACCEPTED)) {
      throw destination.failure(worst);
    }
  }

  @Override
  public TransferScope wantsTransfers() {
    return scope;
  }

  @Override
  public void transfers(List<ListedTransfer> ended, long missed) {
    requireNonNull(spans).add(ended);
  }

  @Override
  public boolean wantsFindings() {
    return logs != null;
  }

  /** Throws only if the receiver may take the change later, since the host then offers it again. */
  @Override
  public void finding(FindingChange change) throws IOException {
    Reply reply = requireNonNull(logs).deliver(Encoder.logs(List.of(events.log(change))), 1);
    if (!reply.outcome().isFinal()) {
      throw logs.failure(reply);
    }
  }

  @Override
  public void close() throws IOException {
    try (spans;
        logs;
        destination) {
      if (!backlog.isEmpty()) {
        context.warn(
            "Metrics recorded since %s were not delivered to %s."
                .formatted(deliveredUpTo, destination.endpoint));
      }
    }
  }

  /** Sends batches until the receiver takes no more, and returns the worst reply. */
  private Reply send() throws IOException {
    Reply worst = Reply.ACCEPTED;
    while (!backlog.isEmpty()) {
      int points = backlog.batch().size();
      byte[] request = Encoder.metrics(translation.of(backlog.batch()));
      Reply reply = destination.send(request, backlog::unanswered);
      if (reply.outcome() == Outcome.TOO_LARGE) {
        backlog.shrink();
        if (points > 1) {
          continue;
        }
      }
      if (mayGoLater(reply, request)) {
        return reply;
      }
      backlog.remove(points);
      if (!reply.isAccepted()) {
        destination.drop(points);
        worst = reply;
      } else if (reply.rejected() == 0 || deltasMayBeHandedOver) {
        // A successor would send again all that an export that threw had delivered.
        destination.warnOnce("Sent", reply);
      } else if (worst.isAccepted()) {
        worst = reply;
      }
    }
    return worst;
  }

  private boolean mayGoLater(Reply reply, byte[] request) {
    return switch (reply.outcome()) {
      case ACCEPTED, INVALID -> false;
      // The receiver may have counted some deltas, but a total at a later time repeats nothing.
      case REFUSED -> !delta;
      case TOO_LARGE -> request.length < OUTSIZE_BYTES;
      case BARRED, BUSY, UNANSWERED -> true;
    };
  }

  /** Describes the sending process. Labels stay on the points, where every backend keeps them. */
  private static Resource resource(Variables variables, Labels labels) {
    // The id is not random, or a replaced plugin would start new series.
    ProcessHandle self = ProcessHandle.current();
    String process = labels.get(Labels.HOSTNAME) + " " + self.pid() + self.info().startInstant();
    ResourceBuilder resource = Resource.getDefault().toBuilder().put(SERVICE_NAME, "weir");
    resource.put("service.instance.id", UUID.nameUUIDFromBytes(process.getBytes(UTF_8)).toString());
    labels.get(Labels.HOSTNAME).ifPresent(host -> resource.put("host.name", host));
    try {
      variables.find(Option.ATTRIBUTES).ifPresent(it -> attributes(it).forEach(resource::put));
    } catch (SettingException e) {
      variables.warn(e.getMessage() + " It is ignored.");
    }
    String service = variables.get(Option.SERVICE_NAME);
    return (service.isEmpty() ? resource : resource.put(SERVICE_NAME, service)).build();
  }

  private static Map<String, String> attributes(Variables.Value given) {
    Map<String, String> attributes = given.pairs();
    // The SDK would throw for the whole resource.
    if (!attributes.keySet().stream().allMatch(name -> name.matches("[ -~]{1,255}"))) {
      throw given.invalid("a name is not printable ASCII of at most 255 characters");
    }
    attributes.values().removeIf(String::isEmpty);
    return attributes;
  }
}
