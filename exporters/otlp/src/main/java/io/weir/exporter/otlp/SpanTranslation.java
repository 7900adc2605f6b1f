package io.weir.exporter.otlp;

import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.common.AttributesBuilder;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.sdk.common.InstrumentationScopeInfo;
import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.trace.IdGenerator;
import io.opentelemetry.sdk.trace.data.EventData;
import io.opentelemetry.sdk.trace.data.LinkData;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.data.StatusData;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.TransferIds;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Puts an ended transfer in the SDK's data model. It uses no tracer, which would set up the storage
 * of contexts before the host's own SDK has had its say.
 *
 * @param tapped whether ids are the notifications of an engine on NIXL
 */
record SpanTranslation(Resource resource, boolean tapped) {
  @SuppressWarnings("deprecation") // SpanData still demands the scope in its old form.
  SpanData of(ListedTransfer transfer) {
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
    transfer
        .id()
        .filter(id -> tapped)
        .flatMap(TransferIds::requestOf)
        .ifPresent(request -> attributes.put("gen_ai.request.id", request));
    return attributes.build();
  }

  /** The SDK has no public factory for this interface. */
  @SuppressWarnings("deprecation")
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
