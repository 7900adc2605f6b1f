package io.weir.wire;

import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonWriter;
import io.weir.spi.Cause;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Text;
import java.io.IOException;
import java.io.Reader;
import java.io.Writer;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Listed transfers as JSON, at {@code /transfers} and in a {@link SnapshotJson}. It needs Gson. */
public final class TransferJson {
  static final int MICROS_SCALE = 6;

  private TransferJson() {}

  /** Writes an array, indented for people. The writer stays open. */
  public static void write(List<ListedTransfer> transfers, Writer out) throws IOException {
    var json = new JsonWriter(out);
    json.setIndent("  ");
    write(transfers, json);
    out.append('\n').flush();
  }

  /** Writes an array as a value in a larger document. */
  public static void write(List<ListedTransfer> transfers, JsonWriter json) throws IOException {
    json.beginArray();
    for (ListedTransfer transfer : transfers) {
      write(transfer, null, json);
    }
    json.endArray();
  }

  /** Leaves out the transfer's agent if it is the one whose object encloses the transfer. */
  static void write(ListedTransfer transfer, @Nullable Labels enclosing, JsonWriter json)
      throws IOException {
    json.beginObject();
    if (!transfer.agent().equals(enclosing)) {
      text(json, "agent", transfer.agent().get(Labels.AGENT_NAME).orElse(""));
      write(transfer.agent(), json);
    }
    text(json, "backend", transfer.backend());
    text(json, "peer", transfer.peer());
    text(json, "direction", transfer.direction().label());
    text(json, "state", transfer.state().label());
    json.name("bytes").value(transfer.bytes());
    json.name("seconds").value(BigDecimal.valueOf(transfer.micros(), MICROS_SCALE));
    if (transfer.state() == ListedTransfer.State.OPEN) {
      json.name("wait_seconds").value(BigDecimal.valueOf(transfer.waitMicros(), MICROS_SCALE));
    } else {
      text(json, "ended", Instant.EPOCH.plusNanos(transfer.endEpochNanos()).toString());
    }
    text(json, "id", transfer.id().orElse(null));
    text(json, "cause", transfer.cause().map(Cause::label).orElse(null));
    text(json, "trace_id", transfer.traceId().orElse(null));
    text(json, "span_id", transfer.spanId().orElse(null));
    json.name("serial").value(transfer.serial()).endObject();
  }

  static void write(Labels labels, JsonWriter json) throws IOException {
    json.name("labels").beginObject();
    for (int i = 0; i < labels.size(); i++) {
      text(json, labels.name(i), labels.value(i));
    }
    json.endObject();
  }

  /** People read these pages with curl, and Gson leaves some characters that steer a terminal. */
  private static void text(JsonWriter json, String name, @Nullable String value)
      throws IOException {
    if (value != null) {
      json.name(name).jsonValue(Text.quote(value));
    }
  }

  /**
   * Reads an array. A transfer needs only its direction and its state.
   *
   * @throws IOException also if the text is cut short or malformed
   */
  public static List<ListedTransfer> read(Reader in) throws IOException {
    return new SnapshotParser(in).readTransfers();
  }

  /** Reads an array in a larger document. A wrong value throws an unchecked exception. */
  public static List<ListedTransfer> read(JsonReader json) throws IOException {
    return new SnapshotParser(json).transfers();
  }
}
