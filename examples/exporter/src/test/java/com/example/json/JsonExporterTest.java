package com.example.json;

import com.google.gson.Gson;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.testkit.ExporterContract;
import io.weir.testkit.Readings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;

final class JsonExporterTest extends ExporterContract {
  record Series(String name, Map<String, String> labels, double value) {}

  @TempDir Path folder;

  @Override
  protected ExporterProvider provider() {
    return new JsonProvider();
  }

  @Override
  protected Map<String, String> settings() {
    return Map.of("json.file", folder.resolve("metrics.json").toString());
  }

  @Override
  protected Readings read(Exporter exporter, ExporterContext context) throws IOException {
    String json = Files.readString(folder.resolve("metrics.json"));
    var readings = new Readings();
    for (Series series : new Gson().fromJson(json, Series[].class)) {
      readings.add(series.name(), series.labels(), series.value());
    }
    return readings;
  }
}
