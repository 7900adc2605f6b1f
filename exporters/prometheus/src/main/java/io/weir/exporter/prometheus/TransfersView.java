package io.weir.exporter.prometheus;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.stream.JsonWriter;
import io.weir.spi.Cause;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Consumer;

/** The page at {@code /transfers}: a snapshot's list as a JSON array. */
record TransfersView() implements Pages.View {
  @Override
  public String contentType() {
    return "application/json; charset=utf-8";
  }

  @Override
  public void write(Snapshot snapshot, OutputStream out, Consumer<String> warn) throws IOException {
    var text = new BufferedWriter(new OutputStreamWriter(out, UTF_8));
    var json = new JsonWriter(text);
    json.setIndent("  ");
    json.beginArray();
    for (ListedTransfer transfer : snapshot.transfers()) {
      write(transfer, json);
    }
    json.endArray();
    text.append('\n').flush();
  }

  private static void write(ListedTransfer transfer, JsonWriter json) throws IOException {
    Labels agent = transfer.agent();
    json.beginObject();
    text(json, "agent", agent.get(Labels.AGENT_NAME).orElse(""));
    text(json, "backend", transfer.backend());
    text(json, "peer", transfer.peer());
    text(json, "direction", transfer.direction().label());
    text(json, "state", transfer.state().label());
    json.name("bytes").value(transfer.bytes());
    json.name("seconds").value(BigDecimal.valueOf(transfer.micros(), 6));
    if (transfer.state() == ListedTransfer.State.OPEN) {
      json.name("wait_seconds").value(BigDecimal.valueOf(transfer.waitMicros(), 6));
    } else {
      text(json, "ended", Instant.EPOCH.plusNanos(transfer.endEpochNanos()).toString());
    }
    text(json, "id", transfer.id());
    text(json, "cause", transfer.cause().map(Cause::label));
    text(json, "trace_id", transfer.traceId());
    text(json, "span_id", transfer.spanId());
    json.name("serial").value(transfer.serial());
    json.name("labels").beginObject();
    for (int i = 0; i < agent.size(); i++) {
      text(json, agent.name(i), agent.value(i));
    }
    json.endObject().endObject();
  }

  private static void text(JsonWriter json, String name, Optional<String> value)
      throws IOException {
    if (value.isPresent()) {
      text(json, name, value.get());
    }
  }

  /** People read this page with curl, and JSON's own escapes leave some that steer a terminal. */
  private static void text(JsonWriter json, String name, String value) throws IOException {
    json.name(name).jsonValue(Text.quote(value));
  }
}
