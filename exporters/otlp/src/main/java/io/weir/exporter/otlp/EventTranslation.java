package io.weir.exporter.otlp;

import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.common.AttributesBuilder;
import io.opentelemetry.api.logs.Severity;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.sdk.common.InstrumentationScopeInfo;
import io.opentelemetry.sdk.logs.data.LogRecordData;
import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.trace.IdGenerator;
import io.opentelemetry.sdk.trace.data.EventData;
import io.opentelemetry.sdk.trace.data.LinkData;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.data.StatusData;
import io.weir.spi.FindingChange;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.TransferIds;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * Puts ended transfers and findings in the SDK's data model. It uses no tracer or logger, which
 * would set up the storage of contexts before the host's own SDK has had its say.
 *
 * @param source the labels of the host, and of its agent if it is one
 */
@SuppressWarnings("deprecation") // The model still demands a scope and a body in their old forms.
record EventTranslation(Resource resource, Labels source) {
  private static final String EVENT = Metrics.FINDING_INFO.name().replace('_', '.');

  LogRecordData log(FindingChange change) {
    Severity severity = change.began() ? Severity.WARN : Severity.INFO;
    Attributes attributes =
        OtlpTranslation.attributes(source)
            .put(Labels.FINDING, change.finding().kind().label())
            .put(Labels.CULPRIT, change.finding().culprit())
            .put(EVENT + ".state", change.state())
            .build();
    return new FindingRecord(
        resource,
        OtlpTranslation.SCOPE,
        EVENT,
        change.epochNanos(),
        change.epochNanos(),
        SpanContext.getInvalid(),
        severity,
        severity.name(),
        io.opentelemetry.sdk.logs.data.Body.string(change.message()),
        attributes,
        attributes.size());
  }

  SpanData span(ListedTransfer transfer) {
    IdGenerator ids = IdGenerator.random();
    String trace = transfer.traceId().orElseGet(ids::generateTraceId);
    long end = transfer.endEpochNanos();
    Attributes attributes = attributes(transfer);
    return new TransferSpan(
        resource,
        OtlpTranslation.SCOPE,
        io.opentelemetry.sdk.common.InstrumentationLibraryInfo.empty(),
        "transfer " + transfer.direction().label(),
        transfer.served() ? SpanKind.SERVER : SpanKind.CLIENT,
        OtlpTranslation.spanContext(trace, ids.generateSpanId()),
        OtlpTranslation.spanContext(transfer),
        Math.max(0, end - TimeUnit.MICROSECONDS.toNanos(transfer.micros())),
        end,
        /* hasEnded= */ true,
        transfer
            .cause()
            .filter(cause -> hasFailed(transfer))
            .map(cause -> StatusData.create(StatusCode.ERROR, cause.label()))
            .orElse(StatusData.unset()),
        attributes,
        attributes.size(),
        /* getEvents= */ List.of(),
        /* getTotalRecordedEvents= */ 0,
        /* getLinks= */ List.of(),
        /* getTotalRecordedLinks= */ 0);
  }

  private static boolean hasFailed(ListedTransfer transfer) {
    return transfer.state() == ListedTransfer.State.FAILED;
  }

  /** The labels keep their names, so that a backend can go from a span to its link's metrics. */
  private Attributes attributes(ListedTransfer transfer) {
    AttributesBuilder attributes =
        OtlpTranslation.attributes(transfer.agent())
            .put(Labels.BACKEND, transfer.backend())
            .put(Labels.PEER, transfer.peer())
            .put(Labels.DIRECTION, transfer.direction().label())
            .put("weir.transfer.bytes", transfer.bytes());
    String causeKey = hasFailed(transfer) ? "error.type" : "weir.transfer.answer";
    transfer.cause().ifPresent(cause -> attributes.put(causeKey, cause.label()));
    transfer.id().ifPresent(id -> attributes.put("weir.transfer.id", id));
    if (source.get(Labels.AGENT_NAME).isEmpty()) { // Only the tap's ids are NIXL's notifications.
      Optional<String> request = transfer.id().flatMap(TransferIds::requestOf);
      request.ifPresent(id -> attributes.put("gen_ai.request.id", id));
    }
    return attributes.build();
  }

  /** The SDK has no public factory for this interface or the next. */
  private record FindingRecord(
      Resource getResource,
      InstrumentationScopeInfo getInstrumentationScopeInfo,
      String getEventName,
      long getTimestampEpochNanos,
      long getObservedTimestampEpochNanos,
      SpanContext getSpanContext,
      Severity getSeverity,
      String getSeverityText,
      io.opentelemetry.sdk.logs.data.Body getBody,
      Attributes getAttributes,
      int getTotalAttributeCount)
      implements LogRecordData {}

  private record TransferSpan(
      Resource getResource,
      InstrumentationScopeInfo getInstrumentationScopeInfo,
      io.opentelemetry.sdk.common.InstrumentationLibraryInfo getInstrumentationLibraryInfo,
      String getName,
      SpanKind getKind,
      SpanContext getSpanContext,
      SpanContext getParentSpanContext,
      long getStartEpochNanos,
      long getEndEpochNanos,
      boolean hasEnded,
      StatusData getStatus,
      Attributes getAttributes,
      int getTotalAttributeCount,
      List<EventData> getEvents,
      int getTotalRecordedEvents,
      List<LinkData> getLinks,
      int getTotalRecordedLinks)
      implements SpanData {}
}
