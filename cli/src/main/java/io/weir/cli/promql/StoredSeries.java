package io.weir.cli.promql;

import static java.util.stream.Collectors.toUnmodifiableSet;

import com.google.gson.JsonParser;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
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

/**
 * One series of a query's answer, with its labels sorted by whose they are.
 *
 * @param target the labels that say where it came from: a scrape's, a resource's, and the constant
 *     ones of Weir's settings
 * @param replica those that only tell copies apart, such as {@code prometheus_replica}
 * @param labels those of the names that Weir sets
 */
public record StoredSeries(
    String name,
    Map<String, String> target,
    Map<String, String> replica,
    Map<String, String> labels,
    List<Sample> samples) {
  /** A value, or else a native histogram. */
  public record Sample(long millis, double value, @Nullable NativeHistogram histogram) {}

  /** Unless a job honours labels, its own keep their names and Weir's get this prefix. */
  private static final String EXPORTED = "exported_";

  /** Some releases of NIXL give each of an agent's series one. */
  private static final String CATEGORY = "category";

  private static final List<String> OF_AN_AGENT =
      List.of(
          Labels.AGENT_NAME,
          Labels.HOSTNAME,
          Labels.PID,
          Labels.AGENT_INSTANCE,
          Labels.LOCAL_RANK,
          Labels.FOLDER);

  private static final Set<String> OF_WEIR =
      Stream.of(
              OF_AN_AGENT.stream(),
              Metrics.all().stream().flatMap(metric -> metric.labelNames().stream()),
              Stream.of(Labels.LE, CATEGORY))
          .flatMap(names -> names)
          .flatMap(name -> Stream.of(name, EXPORTED + name))
          .collect(toUnmodifiableSet());

  public static StoredSeries read(JsonReader json) throws IOException {
    Map<String, String> target = new HashMap<>();
    Map<String, String> replica = new HashMap<>();
    Map<String, String> labels = new HashMap<>();
    List<Sample> samples = new ArrayList<>();
    json.beginObject();
    while (json.hasNext()) {
      switch (json.nextName()) {
        case "metric" -> {
          json.beginObject();
          while (json.hasNext()) {
            String name = json.nextName();
            boolean ofCopy = name.endsWith("replica") || name.equals("__replica__");
            (OF_WEIR.contains(name) ? labels : ofCopy ? replica : target)
                .put(name, json.nextString());
          }
          json.endObject();
        }
        case "value" -> samples.add(sample(json));
        case "values", "histograms" -> {
          json.beginArray();
          while (json.hasNext()) {
            samples.add(sample(json));
          }
          json.endArray();
        }
        default -> json.skipValue();
      }
    }
    json.endObject();
    String name = target.remove("__name__");
    return new StoredSeries(name == null ? "" : name, target, replica, labels, samples);
  }

  private static Sample sample(JsonReader json) throws IOException {
    json.beginArray();
    long millis = Math.round(json.nextDouble() * 1000);
    Sample sample =
        json.peek() == JsonToken.BEGIN_OBJECT
            ? new Sample(millis, 0, NativeHistogram.of(JsonParser.parseReader(json)))
            : new Sample(millis, number(json.nextString()), null);
    json.endArray();
    return sample;
  }

  static double number(String text) {
    return Double.parseDouble(text.replace("Inf", "Infinity"));
  }

  /** Returns the value of an instant vector's series. */
  public double value() {
    return samples.get(0).value();
  }

  /** Returns the labels of its agent. */
  public Labels agent() {
    return with(Labels.EMPTY, OF_AN_AGENT);
  }

  /** Returns some labels, and those of these names that it has, as Weir had set them. */
  public Labels with(Labels others, List<String> names) {
    Labels all = others;
    for (String name : names) {
      String value = labels.getOrDefault(EXPORTED + name, labels.get(name));
      // Every series repeats the same few words, and a snapshot should hold each once.
      all = value == null ? all : all.with(name, value.intern());
    }
    return all;
  }
}
