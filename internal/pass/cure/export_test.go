package cure

var OperatorCures = operatorCures
