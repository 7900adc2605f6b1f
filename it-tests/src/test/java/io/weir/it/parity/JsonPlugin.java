package io.weir.it.parity;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import io.weir.spi.Text;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A third party's plugin: {@code examples/exporter}, which keeps every series in a file. */
final class JsonPlugin {
  private record Series(String name, Map<String, String> labels, double value) {}

  private JsonPlugin() {}

  /** Builds its jar, and returns the folder that holds it. */
  static Path build(Path scratch) throws IOException {
    Path sources = Project.file("examples/exporter/src/main");
    String classes = scratch.resolve("classes").toString();
    Path plugins = Files.createDirectory(scratch.resolve("plugins"));
    run(
        "javac",
        "-proc:none",
        "-cp",
        System.getProperty("java.class.path"),
        "-d",
        classes,
        sources + "/java/com/example/json/JsonProvider.java",
        sources + "/java/com/example/json/JsonExporter.java");
    run("jar", "cf", plugins + "/json.jar", "-C", classes, ".", "-C", sources + "/resources", ".");
    return plugins;
  }

  static Scrape read(Path file) throws IOException {
    return Scrape.parse(
        Stream.of(new Gson().fromJson(Files.readString(file), Series[].class))
            .map(series -> series.name() + labels(series) + " " + series.value())
            .collect(Collectors.joining("\n")));
  }

  private static String labels(Series series) {
    return series.labels().entrySet().stream()
        .map(label -> label.getKey() + "=" + Text.quote(label.getValue()))
        .collect(Collectors.joining(",", "{", "}"));
  }

  private static void run(String tool, String... arguments) {
    assertThat(ToolProvider.findFirst(tool).orElseThrow().run(System.out, System.err, arguments))
        .as(tool)
        .isZero();
  }
}
