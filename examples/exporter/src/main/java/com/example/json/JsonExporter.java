package com.example.json;

import io.weir.spi.Descriptor;
import io.weir.spi.Exporter;
import io.weir.spi.Family;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.StringJoiner;

/** Replaces one file with each snapshot. */
final class JsonExporter implements Exporter {
  private final Path file;

  JsonExporter(Path file) {
    this.file = file;
  }

  @Override
  public void export(Snapshot snapshot) throws IOException {
    var json = new StringJoiner(",\n", "[\n", "\n]\n");
    for (Family family : snapshot.families()) {
      Descriptor metric = family.descriptor();
      for (Point point : family.points()) {
        if (metric.kind() == Descriptor.Kind.HISTOGRAM) {
          addHistogram(json, metric, point.labels(), point.histogram());
        } else if (point.isWhole()) {
          json.add(series(metric.name(), point.labels(), point.value()));
        } else {
          json.add(series(metric.name(), point.labels(), point.doubleValue()));
        }
      }
    }
    try {
      // A reader sees the old file or the new one, never half of either.
      Path draft = file.resolveSibling(file.getFileName() + ".new");
      Files.move(Files.writeString(draft, json.toString()), file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new IOException("Cannot write json.file (" + e + "). Choose a writable folder.", e);
    }
  }

  private static void addHistogram(
      StringJoiner json, Descriptor metric, Labels labels, Histogram histogram) {
    long count = 0;
    for (int i = 0; i < histogram.buckets(); i++) {
      count += histogram.count(i);
      json.add(series(metric.bucketName(), labels.with(Labels.LE, histogram.boundLabel(i)), count));
    }
    json.add(series(metric.sumName(), labels, histogram.sum()));
    json.add(series(metric.countName(), labels, count));
  }

  private static String series(String name, Labels labels, Number value) {
    var pairs = new StringJoiner(",", "{", "}");
    for (int i = 0; i < labels.size(); i++) {
      pairs.add(Text.quote(labels.name(i)) + ":" + Text.quote(labels.value(i)));
    }
    return "{\"name\":" + Text.quote(name) + ",\"labels\":" + pairs + ",\"value\":" + value + "}";
  }
}
