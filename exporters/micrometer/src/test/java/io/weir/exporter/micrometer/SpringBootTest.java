package io.weir.exporter.micrometer;

import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import io.weir.spi.Direction;
import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.Scrape;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.annotation.Bean;

class SpringBootTest {
  @EnableAutoConfiguration
  static class Host {
    @Bean
    Telemetry telemetry() {
      return Telemetry.builder("gateway")
          .configuration(Configuration.of(Map.of()))
          .set("close.at.exit", "no")
          .set("run.interval", "1h")
          .start();
    }

    @Bean
    WeirMetrics weirMetrics(Telemetry telemetry) {
      return new WeirMetrics(telemetry);
    }
  }

  /** Has a request that ends only once Weir's own shutdown hook has run. */
  static class Serving {
    public static void main(String[] arguments) throws InterruptedException {
      new SpringApplicationBuilder(Host.class, Serving.class).bannerMode(Banner.Mode.OFF).run();
      System.out.println("serving");
      new CountDownLatch(1).await();
    }

    @Bean
    AutoCloseable request(Telemetry telemetry) {
      var exported = new CountDownLatch(1);
      telemetry.addExporter(
          "printer",
          snapshot -> {
            System.out.println("sent " + snapshot.sum(Metrics.TX_BYTES));
            exported.countDown();
          });
      return () -> {
        exported.await();
        telemetry.transfer(Direction.TX, 4096, 0, 0);
      };
    }
  }

  @Test
  void requestThatEndsAfterSigtermIsCounted() throws Exception {
    try (var child = Child.start(Child.java(List.of("-XX:TieredStopAtLevel=1"), Serving.class))) {
      child.awaitOutput("serving");
      child.process().destroy();
      child.awaitExit();

      assertThat(child.out()).contains("sent 4096");
    }
  }

  @Test
  void bootBindsTheBeanAndClosesIt() {
    PrometheusMeterRegistry registry;
    try (var context = new SpringApplicationBuilder(Host.class).bannerMode(Banner.Mode.OFF).run()) {
      registry = context.getBean(PrometheusMeterRegistry.class);
      context.getBean(Telemetry.class).transfer(Direction.TX, 4096, 1_000, 30_000);

      Scrape scrape = Scrape.parse(registry.scrape());
      assertThat(scrape.value("agent_tx_bytes_total", "agent_name", "gateway")).isEqualTo(4096);
      assertThat(scrape.value("agent_xfer_time_us_histogram_total", "le", "50")).isEqualTo(1);
      assertThat(scrape.names()).contains("jvm_memory_used_bytes");
    }

    assertThat(registry.find("agent.tx.bytes").meters()).isEmpty();
  }
}
