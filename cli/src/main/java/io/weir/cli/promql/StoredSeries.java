package io.weir.cli.promql;

import static java.util.stream.Collectors.toUnmodifiableSet;

import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import io.weir.cli.scrape.MetricsText;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One series of a query's answer, with its labels sorted by whose they are. */
final class StoredSeries {
  /** A value, or else a native histogram. */
  record Sample(long millis, double value, @Nullable NativeHistogram histogram) {}

  static final Set<String> OF_AN_AGENT =
      Set.of(
          Labels.AGENT_NAME,
          Labels.HOSTNAME,
          Labels.PID,
          Labels.AGENT_INSTANCE,
          Labels.LOCAL_RANK,
          Labels.FOLDER);

  /** Unless a job honours labels, its own keep their names and Weir's get this prefix. */
  private static final String EXPORTED = "exported_";

  private static final Set<String> OF_WEIR =
      Stream.of(
              OF_AN_AGENT.stream(),
              Metrics.all().stream().flatMap(metric -> metric.labelNames().stream()),
              Stream.of(Labels.LE, MetricsText.CATEGORY))
          .flatMap(names -> names)
          .collect(toUnmodifiableSet());

  /** Where it came from: a scrape's labels, a resource's, and the constant ones of a setting. */
  final Map<String, String> target = new HashMap<>();

  /** The labels that only tell copies apart, such as {@code prometheus_replica}. */
  final Map<String, String> replica = new HashMap<>();

  final List<Sample> samples = new ArrayList<>();
  String name = "";

  /** The labels of the names that Weir sets, as it had set them. */
  Labels labels = Labels.EMPTY;

  StoredSeries(JsonReader json) throws IOException {
    for (json.beginObject(); json.hasNext(); ) {
      switch (json.nextName()) {
        case "metric" -> {
          for (json.beginObject(); json.hasNext(); ) {
            addLabel(json.nextName(), json.nextString());
          }
          json.endObject();
        }
        case "value" -> addSample(json);
        case "values", "histograms" -> {
          for (json.beginArray(); json.hasNext(); ) {
            addSample(json);
          }
          json.endArray();
        }
        default -> json.skipValue();
      }
    }
    json.endObject();
  }

  private void addLabel(String label, String value) {
    boolean isRenamed = label.startsWith(EXPORTED);
    String original = isRenamed ? label.substring(EXPORTED.length()) : label;
    if (label.equals("__name__")) {
      name = value;
    } else if (!OF_WEIR.contains(original)) {
      (label.endsWith("replica") || label.equals("__replica__") ? replica : target)
          .put(label, value);
    } else if (isRenamed || labels.get(original).isEmpty()) {
      labels = labels.with(original, value);
    }
  }

  private void addSample(JsonReader json) throws IOException {
    json.beginArray();
    long millis = Math.round(json.nextDouble() * 1000);
    samples.add(
        json.peek() == JsonToken.BEGIN_OBJECT
            ? new Sample(millis, 0, NativeHistogram.read(json))
            : new Sample(millis, number(json), null));
    json.endArray();
  }

  static double number(JsonReader json) throws IOException {
    return Double.parseDouble(json.nextString().replace("Inf", "Infinity"));
  }

  /** Returns the value of an instant vector's series. */
  double value() {
    return samples.get(0).value();
  }
}
