package io.weir.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.weir.collector.kind.CollectorSettings;
import io.weir.core.Configuration;
import io.weir.core.CoreSettings;
import io.weir.core.Plugins;
import io.weir.spi.Descriptor;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Metrics;
import io.weir.spi.Setting;
import io.weir.testing.Manual;
import io.weir.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the manual to the code. {@code -Ddocs.update} rewrites the generated tables. */
class DocsIT {
  private static final Pattern GENERATED =
      Pattern.compile("(?s)(<!-- generated: (\\w+) (\\w+) -->\n).*?(<!-- end -->)");
  private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#]*)(?:#([^)]*))?\\)");
  private static final List<ExporterProvider> PLUGINS =
      Plugins.find(Configuration.of(Map.of())).all();

  static List<Path> pages() throws IOException {
    try (Stream<Path> docs = Files.list(Project.file("docs"))) {
      return Stream.concat(Stream.of("README.md", "CONTRIBUTING.md").map(Project::file), docs)
          .filter(page -> page.toString().endsWith(".md"))
          .toList();
    }
  }

  @ParameterizedTest
  @MethodSource("pages")
  void tablesComeFromTheDeclarations(Path page) throws IOException {
    String current =
        GENERATED
            .matcher(Files.readString(page))
            .replaceAll(m -> "$1" + Matcher.quoteReplacement(table(m.group(2), m.group(3))) + "$4");
    if (Boolean.getBoolean("docs.update")) {
      Files.writeString(page, current);
    }

    assertThat(Files.readString(page))
        .as("%s; run DocsIT with -Ddocs.update", page)
        .isEqualTo(current);
  }

  @ParameterizedTest
  @MethodSource("pages")
  void linksLeadSomewhere(Path page) throws IOException {
    for (Matcher link = LINK.matcher(Files.readString(page)); link.find(); ) {
      Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
      assertThat(target).exists();
      if (link.group(2) != null) {
        assertThat(anchors(target)).as("headings of %s", target).contains(link.group(2));
      }
    }
  }

  /** The packaging tests run the guides and the README's demo. */
  @Test
  void restOfTheReadmesCodeIsTakenFromTheGuides() throws IOException {
    List<String> commands = Manual.blocks("README.md", "sh");
    String guides =
        String.join("", Manual.blocks("docs/install.md", "sh"))
            + String.join("", Manual.blocks("docs/start-nixl.md", "sh"))
                .replace("bin/weir", "weir");

    assertThat(commands).hasSize(2);
    assertThat(guides.lines()).containsAll(commands.get(0).lines().toList());
    assertThat(Manual.blocks("docs/start-jvm.md", "java").get(0))
        .containsIgnoringWhitespaces(Manual.blocks("README.md", "java").toArray(String[]::new));
  }

  @Test
  void springBootsMetadataComesFromTheDeclarations() throws IOException {
    Path file =
        Project.file("engines/spring-boot/src/main/resources/META-INF")
            .resolve("spring-configuration-metadata.json");
    String current =
        Stream.concat(
                CoreSettings.all().stream(),
                PLUGINS.stream().flatMap(plugin -> plugin.settings().stream()))
            .sorted(Comparator.comparing(Setting::name))
            .map(DocsIT::springProperty)
            .distinct()
            .collect(Collectors.joining(",\n", "{\"properties\": [\n", "\n]}\n"));
    if (Boolean.getBoolean("docs.update")) {
      Files.writeString(file, current);
    }

    assertThat(Files.readString(file)).as("run DocsIT with -Ddocs.update").isEqualTo(current);
  }

  private static String springProperty(Setting<?> setting) {
    String type =
        switch (setting.name()) {
          case "labels", "otlp.headers", "otlp.resource.attributes" ->
              "java.util.Map<java.lang.String,java.lang.String>";
          default ->
              setting.defaultValue() instanceof List
                  ? "java.util.List<java.lang.String>"
                  : isSwitch(setting) ? "java.lang.Boolean" : "java.lang.String";
        };
    var property = new JsonObject();
    property.addProperty("name", "weir." + setting.name());
    property.addProperty("type", type);
    property.addProperty("description", setting.description());
    if (setting.equals(CoreSettings.CLOSE_AT_EXIT)) {
      // The starter's own default.
      property.addProperty("defaultValue", false);
    } else if (isSwitch(setting)) {
      property.addProperty("defaultValue", (Boolean) setting.defaultValue());
    } else if (!setting.defaultText().isEmpty()) {
      property.addProperty("defaultValue", setting.defaultText());
    }
    return property.toString();
  }

  /** Some settings choose between two words, such as gzip and none, and parse to a boolean too. */
  private static boolean isSwitch(Setting<?> setting) {
    return setting.defaultValue() instanceof Boolean && setting.defaultText().matches("yes|no");
  }

  private static List<String> anchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.startsWith("#"))
        .map(
            line ->
                line.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").strip().replace(' ', '-'))
        .toList();
  }

  private static String table(String kind, String which) {
    return kind.equals("metrics")
        ? rows("Name | Type | Further labels | Meaning", metrics(which).map(DocsIT::row))
        : rows("Setting | Default | Meaning", settings(which).stream().map(DocsIT::row));
  }

  private static Stream<Descriptor> metrics(String prefix) {
    return prefix.equals("nixl")
        ? Metrics.nixl().stream()
        : Metrics.all().stream()
            .filter(metric -> !Metrics.nixl().contains(metric) && metric.name().startsWith(prefix));
  }

  private static List<Setting<?>> settings(String owner) {
    return switch (owner) {
      case "core" -> CoreSettings.all();
      case "collect" -> CollectorSettings.all();
      case "prometheus_mp" ->
          // The rest are on Prometheus's page.
          declaredBy(owner).stream()
              .filter(setting -> !setting.name().startsWith("prometheus."))
              .toList();
      default -> declaredBy(owner);
    };
  }

  private static List<Setting<?>> declaredBy(String plugin) {
    return PLUGINS.stream().filter(p -> p.name().equals(plugin)).findAny().orElseThrow().settings();
  }

  private static String row(Descriptor metric) {
    return String.join(
        " | ",
        code(metric.name()),
        metric.kind().name().toLowerCase(Locale.ROOT),
        metric.labelNames().stream().map(DocsIT::code).collect(Collectors.joining(", ")),
        metric.help());
  }

  private static String row(Setting<?> setting) {
    String shown = code(setting.defaultText().replace(",", ", "));
    return String.join(" | ", code(setting.name()), shown, setting.description());
  }

  private static String rows(String header, Stream<String> rows) {
    return Stream.concat(Stream.of(header, header.replaceAll("\\w[\\w ]*\\w", "---")), rows)
        .map(row -> "| " + row + " |\n")
        .collect(Collectors.joining());
  }

  private static String code(String text) {
    return text.isEmpty() ? "" : "`" + text + "`";
  }
}
