package io.weir.engine.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.core.Configuration;
import io.weir.core.CoreSettings;
import io.weir.core.Telemetry;
import io.weir.exporter.micrometer.WeirMetrics;
import io.weir.spi.Labels;
import io.weir.spi.Setting;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.io.ByteArrayResource;

class WeirAutoConfigurationTest {
  private final StandardEnvironment environment = new StandardEnvironment();
  private final ApplicationContextRunner application =
      new ApplicationContextRunner()
          .withConfiguration(AutoConfigurations.of(WeirAutoConfiguration.class))
          .withClassLoader(new FilteredClassLoader("org.springframework.boot.health"));

  @Test
  void yamlsListsMapsHyphensAndPlaceholdersAreSettings() throws IOException {
    file("profile.yaml", "weir: {exporter: [log, otlp], labels: {zone: '${zone}'}}");
    file(
        "base.yaml",
        """
        zone: b
        weir:
          exporter: [a, b, c]
          labels: {zone: a, rack_id: 7, "[Team]": x}
          peer-limit: 5
          strict: on
        """);

    Configuration settings = settings(Map.of());

    assertThat(settings.get(CoreSettings.EXPORTER)).containsExactly("log", "otlp");
    assertThat(settings.get(CoreSettings.LABELS))
        .isEqualTo(Labels.of("zone", "b").with("rack_id", "7").with("Team", "x"));
    assertThat(settings.get(CoreSettings.PEER_LIMIT)).isEqualTo(5);
    assertThat(settings.get(CoreSettings.STRICT)).isTrue();
  }

  @Test
  void argumentBeatsVariableWhichBeatsFile() throws IOException {
    var variable = Map.of("WEIR_PEER_LIMIT", "2");
    file("application.yaml", "weir.peer.limit: 1");
    assertThat(settings(variable).get(CoreSettings.PEER_LIMIT)).isEqualTo(2);

    var arguments = new MapPropertySource("commandLineArgs", Map.of("weir.peer.limit", "3"));
    environment.getPropertySources().addFirst(arguments);
    assertThat(settings(variable).get(CoreSettings.PEER_LIMIT)).isEqualTo(3);
  }

  @Test
  void misspeltPropertyIsNamedWithItsFile() throws IOException {
    file("application.yaml", "weir.enabled: false");

    try (var telemetry = Telemetry.builder("a").configuration(settings(Map.of())).start()) {
      assertThat(telemetry.status().problems())
          .singleElement()
          .asString()
          .contains("\"weir.enabled\"", "application.yaml", "Did you mean weir.enable?");
    }
  }

  @Test
  void applicationsOwnTelemetryIsTheOneBound() {
    application
        .withBean("own", Telemetry.class, () -> Telemetry.builder("own").start())
        .run(
            context ->
                assertThat(context)
                    .doesNotHaveBean("weirTelemetry")
                    .hasSingleBean(WeirMetrics.class)
                    .hasBean("weirHealthIndicator"));
  }

  @Test
  void commaInAHeaderStaysInThatHeader() throws IOException {
    file("base.yaml", "weir.otlp.headers: {tenants: 'a,b', key: c}");

    assertThat(settings(Map.of()).get(Setting.text("otlp.headers", "", "")))
        .isEqualTo("tenants=a%2Cb,key=c");
  }

  @Test
  void applicationWithTwoAgentsStillStarts() {
    application
        .withBean("a", Telemetry.class, () -> Telemetry.builder("a").start())
        .withBean("b", Telemetry.class, () -> Telemetry.builder("b").start())
        .run(context -> assertThat(context).hasNotFailed().doesNotHaveBean(WeirMetrics.class));
  }

  @Test
  void needsNeitherActuatorNorMicrometer() {
    application
        .withClassLoader(
            new FilteredClassLoader(
                "io.micrometer",
                "org.springframework.boot.actuate",
                "org.springframework.boot.health"))
        .run(
            context ->
                assertThat(context)
                    .hasSingleBean(Telemetry.class)
                    .doesNotHaveBean("weirMetrics")
                    .doesNotHaveBean("weirHealthIndicator"));
  }

  @Test
  void healthIndicatorIsTurnedOffAsAnyOther() {
    application
        .withPropertyValues("management.health.weir.enabled=false")
        .run(context -> assertThat(context).hasNotFailed().doesNotHaveBean("weirHealthIndicator"));
  }

  /** Adds a file that is weaker than all so far. */
  private void file(String name, String yaml) throws IOException {
    new YamlPropertySourceLoader()
        .load(name, new ByteArrayResource(yaml.getBytes(UTF_8)))
        .forEach(environment.getPropertySources()::addLast);
  }

  private Configuration settings(Map<String, String> variables) {
    return WeirProperties.addTo(Configuration.of(variables), environment);
  }
}
