package io.weir.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.spi.Descriptor;
import io.weir.spi.Family;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.net.URI;
import java.net.URLConnection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Flat samples, from Prometheus's text format or from a snapshot, so that a test can compare the
 * two: {@code assertThat(a.samples()).isEqualTo(b.samples())}. Bucket bounds are always spelled as
 * NIXL does. Methods that take labels take them as name, value, name, value.
 */
public final class Scrape {
  /** The identity of a sample. */
  public record Series(String name, Labels labels) {
    @Override
    public String toString() {
      return name + labels;
    }
  }

  private static final Pattern SAMPLE =
      Pattern.compile("([\\w:]+)(?:\\{(.*)})? +(\\S+)(?: +\\S+)?\\s*", Pattern.DOTALL);
  private static final Pattern LABEL = Pattern.compile("(\\w+)=\"((?:[^\"\\\\]++|\\\\.)*+)\",?");
  private static final Pattern ESCAPE = Pattern.compile("\\\\([\\\\\"n])");

  private final Map<Series, Double> samples = new LinkedHashMap<>();

  Scrape() {}

  /** Scrapes a URL, path included. Any status but 200 is an exception. */
  public static Scrape fetch(URI url) throws IOException {
    URLConnection connection = url.toURL().openConnection();
    connection.setRequestProperty("Accept", "text/plain");
    connection.setRequestProperty("Connection", "close");
    connection.setReadTimeout(120_000);
    try (InputStream body = connection.getInputStream()) {
      return parse(new String(body.readAllBytes(), UTF_8));
    }
  }

  /** Scrapes {@code /metrics} on a loopback port. */
  public static Scrape fetch(int port) throws IOException {
    return fetch(URI.create("http://127.0.0.1:" + port + "/metrics"));
  }

  /** Parses text 0.0.4 or OpenMetrics. A malformed line or a duplicate series fails the test. */
  public static Scrape parse(String text) {
    var scrape = new Scrape();
    for (String line : text.split("\n", -1)) {
      if (!line.isBlank() && !line.startsWith("#")) {
        Matcher sample = SAMPLE.matcher(line);
        if (!sample.matches()) {
          throw new AssertionError("Not a sample: " + line);
        }
        String labels = sample.group(2) == null ? "" : sample.group(2);
        scrape.put(sample.group(1), parseLabels(labels), number(sample.group(3)));
      }
    }
    return scrape;
  }

  /** Returns the samples that a scrape of this snapshot should hold. */
  public static Scrape of(Snapshot snapshot) {
    var scrape = new Scrape();
    for (Family family : snapshot.families()) {
      family.points().forEach(point -> scrape.flatten(family.descriptor(), point));
    }
    return scrape;
  }

  /** Returns every sample, in order. */
  public Map<Series, Double> samples() {
    return Collections.unmodifiableMap(samples);
  }

  /** Returns the names of the samples. */
  public Set<String> names() {
    return samples.keySet().stream()
        .map(Series::name)
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** Returns the values that one label takes. */
  public Set<String> labelValues(String label) {
    return samples.keySet().stream()
        .flatMap(series -> series.labels().get(label).stream())
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /**
   * Returns the values of the samples of this name that have these labels, among others. A label
   * that none of that name has is a slip, and fails the test.
   */
  public List<Double> values(String name, String... labels) {
    Labels wanted = labels(labels);
    Scrape named = filter(series -> series.name().equals(name));
    for (int i = 0; i < wanted.size(); i++) {
      if (!named.samples.isEmpty() && named.labelValues(wanted.name(i)).isEmpty()) {
        throw new AssertionError(name + " has no label " + wanted.name(i) + " in\n" + named);
      }
    }
    return List.copyOf(named.filter(s -> s.labels().containsAll(wanted)).samples.values());
  }

  /** Returns the one such value; none or several fail the test. */
  public double value(String name, String... labels) {
    List<Double> values = values(name, labels);
    if (values.size() != 1) {
      throw new AssertionError(values.size() + " of " + name + labels(labels) + " in\n" + this);
    }
    return values.get(0);
  }

  /** Returns the sum of such values, 0 if there are none. */
  public double sum(String name, String... labels) {
    return values(name, labels).stream().mapToDouble(Double::doubleValue).sum();
  }

  /** Returns the samples that pass. */
  public Scrape filter(Predicate<Series> keep) {
    var kept = new Scrape();
    kept.samples.putAll(samples);
    kept.samples.keySet().removeIf(keep.negate());
    return kept;
  }

  /** Returns the samples of these families, such as {@code Metrics.nixl()}. */
  public Scrape only(List<Descriptor> families) {
    Set<String> names = new TreeSet<>();
    for (Descriptor family : families) {
      names.addAll(
          family.kind() == Descriptor.Kind.HISTOGRAM
              ? List.of(family.bucketName(), family.sumName(), family.countName())
              : List.of(family.name()));
    }
    return filter(series -> names.contains(series.name()));
  }

  /** Returns the samples without these labels. Series that become equal fail the test. */
  public Scrape without(String... labelNames) {
    return relabel(
        labels -> {
          Labels kept = Labels.EMPTY;
          for (int i = 0; i < labels.size(); i++) {
            if (!List.of(labelNames).contains(labels.name(i))) {
              kept = kept.with(labels.name(i), labels.value(i));
            }
          }
          return kept;
        });
  }

  @Override
  public String toString() {
    var text = new StringBuilder();
    samples.forEach((series, value) -> text.append(series).append(' ').append(value).append('\n'));
    return text.toString();
  }

  private Scrape relabel(UnaryOperator<Labels> change) {
    var changed = new Scrape();
    samples.forEach((s, value) -> changed.put(s.name(), change.apply(s.labels()), value));
    return changed;
  }

  private void flatten(Descriptor family, Point point) {
    if (family.kind() != Descriptor.Kind.HISTOGRAM) {
      put(family.name(), point.labels(), point.doubleValue());
      return;
    }
    Histogram histogram = point.histogram();
    long count = 0;
    for (int i = 0; i < histogram.buckets(); i++) {
      count += histogram.count(i);
      Labels bucket = point.labels().with(Labels.LE, histogram.boundLabel(i));
      put(family.bucketName(), bucket, (double) count);
    }
    put(family.sumName(), point.labels(), (double) histogram.sum());
    put(family.countName(), point.labels(), (double) count);
  }

  void put(String name, Labels labels, double value) {
    Labels spelled =
        labels
            .get(Labels.LE)
            .filter(bound -> !bound.equals("+Inf"))
            .map(bound -> new BigDecimal(bound).stripTrailingZeros().toPlainString())
            .map(bound -> labels.with(Labels.LE, bound))
            .orElse(labels);
    if (samples.put(new Series(name, spelled), value) != null) {
      throw new AssertionError("Duplicate series " + name + spelled);
    }
  }

  static double number(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "nan" -> Double.NaN;
      case "+inf" -> Double.POSITIVE_INFINITY;
      case "-inf" -> Double.NEGATIVE_INFINITY;
      default -> Double.parseDouble(text);
    };
  }

  private static Labels parseLabels(String text) {
    Labels labels = Labels.EMPTY;
    Matcher label = LABEL.matcher(text);
    for (int at = 0; at < text.length(); at = label.end()) {
      if (!label.region(at, text.length()).lookingAt()) {
        throw new AssertionError("Malformed labels: " + text);
      }
      String value =
          ESCAPE.matcher(label.group(2)).replaceAll(e -> e.group(1).equals("n") ? "\n" : "$1");
      labels = labels.with(label.group(1), value);
    }
    return labels;
  }

  private static Labels labels(String... pairs) {
    Labels labels = Labels.EMPTY;
    for (int i = 0; i < pairs.length; i += 2) {
      labels = labels.with(pairs[i], pairs[i + 1]);
    }
    return labels;
  }
}
