package classify

// guessedRails says once that the choice of rails is uncertain.
func (a *analysis) guessedRails() []Finding {
	if a.Node.RailGuess == "" {
		return nil
	}
	return []Finding{NewFinding(KindRailsGuessed, "The rails of "+a.Node.Name+" are a guess: "+a.Node.RailGuess+".").onNode(a.Node.Name, nil)}
}
