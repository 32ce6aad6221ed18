<!-- Apache Pig, with only what its local mode needs. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>querybeat.tests</groupId>
  <artifactId>pig</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.pig</groupId><artifactId>pig</artifactId><version>0.18.0</version>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-client</artifactId><version>3.3.6</version></dependency>
    <dependency><groupId>org.antlr</groupId><artifactId>antlr-runtime</artifactId><version>3.4</version></dependency>
    <dependency><groupId>dk.brics.automaton</groupId><artifactId>automaton</artifactId><version>1.11-8</version></dependency>
    <dependency><groupId>jline</groupId><artifactId>jline</artifactId><version>2.14.6</version></dependency>
    <dependency><groupId>joda-time</groupId><artifactId>joda-time</artifactId><version>2.9.9</version></dependency>
    <dependency><groupId>commons-lang</groupId><artifactId>commons-lang</artifactId><version>2.6</version></dependency>
  </dependencies>
</project>
